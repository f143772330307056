/** Batches are not kept whole. They regenerate from their records, to the byte. */
import { Refusal } from "../../protocol/errors.ts";
import { encodeRecords, type LogRecord } from "../../protocol/log/record.ts";
import type { SyncMessage } from "../../protocol/log/sync_message.ts";
import { readBodies } from "../../store/bodies.ts";
import { release } from "../../store/garbage.ts";
import { batches, type BatchRow, envelopeBodies, records } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { inRuns } from "../in_runs.ts";
import { OUTFLOW } from "../memory.ts";
import { wholeBodies } from "../topic/regenerate.ts";

const PAGE = { batches: 512, bytes: 1024 * 1024 };

/**
 * The batches that end after an offset, a megabyte or so at a time. They are as the store has them:
 * it is for the receiver to check their hashes.
 */
export async function* readBatches(
  view: View,
  after: number,
  upTo: number,
): AsyncGenerator<SyncMessage[]> {
  while (after < upTo) {
    const rows = await view.rows(batches)
      .select("AND last > ? AND last <= ? ORDER BY last LIMIT ?", [after, upTo, PAGE.batches]);
    if (rows.length === 0) return;
    for (const run of inRuns(rows, PAGE.bytes)) {
      const whole = await regenerate(view.fresh(), run).catch(() => undefined);
      if (whole) yield whole;
      // One at a time, so that all before a damaged batch still go out.
      else for (const row of run) yield await regenerate(view.fresh(), [row]);
    }
    after = rows.at(-1)!.last;
  }
}

async function regenerate(view: View, rows: BatchRow[]): Promise<SyncMessage[]> {
  using _room = await OUTFLOW.roomFor(view.tenant, rows);
  const [first, last] = [rows[0].first, rows.at(-1)!.last];
  const others = await view.rows(records).select(`AND "offset" BETWEEN ? AND ?`, [first, last]);
  const found = new Map<number, LogRecord>();
  for (const [index, body] of (await wholeBodies(view, others)).entries()) {
    const { offset, kind, attribution } = others[index];
    found.set(offset, { kind, attribution: attribution ?? undefined, body });
  }
  const rest = offsetsOf({ first, last }).filter((offset) => !found.has(offset));
  const texts = await readBodies(view, envelopeBodies, rest);
  using copied = new DisposableStack();
  copied.defer(() => texts.forEach((text) => text && release(text.buffer)));
  for (const [index, body] of texts.entries()) {
    if (body) found.set(rest[index], { kind: "envelope", body });
  }

  return rows.map((row) => {
    const offsets = offsetsOf(row);
    return {
      batch_id: row.batch_id,
      source_node_id: row.node,
      sequence_start: row.first,
      sequence_end: row.last,
      event_count: offsets.length,
      events_hash: row.hash,
      created_at_ms: row.created_at,
      previous_batch_hash: row.previous_hash,
      events: encodeRecords(offsets.map((offset) => found.get(offset) ?? lost(offset))),
    };
  });
}

function offsetsOf({ first, last }: Pick<BatchRow, "first" | "last">): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function lost(offset: number): never {
  throw new Refusal("offset_gone", `The store has no record at offset ${offset}.`, { offset });
}
