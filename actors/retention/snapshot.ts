/** The snapshot: all that is left of a log up to its horizon, as frames of an export. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { formatTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import { encodeFrame } from "../../protocol/log/archive.ts";
import { encodeRecord } from "../../protocol/log/record.ts";
import { readHead } from "../../store/head.ts";
import { Table } from "../../store/table.ts";
import {
  batches,
  type BlockRow,
  blocks,
  counters,
  type InteractionRow,
  kept,
  progress,
  records,
} from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { signWord, type Source } from "../replay/checkpoints.ts";
import { STEP } from "./blocks.ts";

type InWorkspace<Row> = Row & { workspace: string };

const BLOCKS = new Table<InWorkspace<BlockRow>>("blocks", {
  id: "block_id",
  values: ["workspace", "offset", "size", "body"],
});
const INTERACTIONS = new Table<InWorkspace<InteractionRow>>("interactions", {
  id: "interaction",
  values: ["workspace", "offset", "expires_at", "resolved_offset"],
});

/** How many steps have removed anything. A snapshot is sound only if none ran while it was read. */
export async function stepsTaken(view: View): Promise<number> {
  return (await view.rows(progress).get("steps"))?.value ?? 0;
}

/** @throws {Refusal} `unavailable` if retention removed anything meanwhile. */
export async function* writeSnapshot(source: Source): AsyncGenerator<Uint8Array> {
  const { view, head: { horizon } } = source;
  const steps = await stepsTaken(view.fresh());
  const digest = createHash("sha256");
  let [page, size] = [[] as Uint8Array[], 0];
  for await (const frame of framesOf(view, horizon)) {
    digest.update(frame);
    page.push(frame);
    if ((size += frame.length) < STEP.bytes) continue;
    yield Buffer.concat(page);
    [page, size] = [[], 0];
  }
  const last = await view.fresh().rows(batches).get(horizon);
  const moved = (await readHead(view.reader, view.tenant)).horizon !== horizon;
  if (!last || moved || await stepsTaken(view.fresh()) !== steps) throw overtaken();
  const word = await signWord(source, {
    kind: "snapshot",
    offset: horizon,
    created_at: formatTime(last.created_at),
    digest: digest.digest("hex"),
  });
  yield Buffer.concat([...page, encodeFrame(word)]);
}

/** Blocks come first, since stripped events regenerate from them. */
async function* framesOf(view: View, horizon: number): AsyncGenerator<Uint8Array> {
  for await (const row of upTo(view, BLOCKS, horizon)) {
    const { workspace, offset } = row;
    const content = await view.rows(blocks, workspace).bodyOf<Uint8Array>(row);
    yield encodeFrame({ kind: "block", workspace, offset }, content);
  }
  for await (const page of pagesOf(view, kept, 0)) {
    const rows = view.fresh().rows(records);
    await rows.getAll(page.map(({ offset }) => offset));
    for (const { offset, accepted_at, tombstone } of page) {
      if (tombstone) {
        yield encodeFrame({ kind: "tombstone", offset, accepted_at, ...tombstone });
        continue;
      }
      const row = await rows.get(offset);
      if (!row) throw overtaken();
      const body = await rows.bodyOf<Uint8Array>(row);
      const record = encodeRecord({ ...row, attribution: row.attribution ?? undefined, body });
      yield encodeFrame({ kind: "record", offset, accepted_at }, record);
    }
  }
  for await (const page of pagesOf(view, counters, "")) {
    for (const counter of page) yield encodeFrame({ kind: "counter", ...counter });
  }
  for await (const row of upTo(view, INTERACTIONS, horizon)) {
    const resolved_offset = row.resolved_offset! <= horizon ? row.resolved_offset : null;
    yield encodeFrame({ kind: "interaction", ...row, resolved_offset });
  }
}

async function* pagesOf<Row>(view: View, table: Table<Row>, after: string | number) {
  const next = `AND "${table.id}" > ? ORDER BY "${table.id}" LIMIT ?`;
  while (true) {
    const page = await view.rows(table).select(next, [after, STEP.rows]);
    if (page.length === 0) return;
    yield page;
    after = page.at(-1)![table.id] as string | number;
  }
}

/** The rows of every workspace that were made by an offset. */
async function* upTo<Row>(view: View, table: Table<InWorkspace<Row>>, offset: number) {
  const key = `workspace, ${table.id}`;
  const next = `AND (${key}) > (?, ?) ORDER BY ${key} LIMIT ?`;
  for (let after = ["", ""];;) {
    const page = await view.rows(table).select(next, [...after, STEP.rows]);
    if (page.length === 0) return;
    yield* page.filter((row) => (row as { offset?: number }).offset! <= offset);
    after = [page.at(-1)!.workspace, page.at(-1)![table.id] as string];
  }
}

function overtaken(): Refusal {
  return new Refusal("unavailable", "The snapshot changed while it was being read; try again.");
}
