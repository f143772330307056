/** Moving the horizon over the next few batches. */
import type { Envelope } from "../../protocol/envelope/envelope.ts";
import { idText } from "../../protocol/topic/id.ts";
import { Table } from "../../store/table.ts";
import {
  batches,
  type BatchRow,
  consumers,
  envelopeBodies,
  type EnvelopeRow,
  kept,
  records,
} from "../../store/tables.ts";
import { OffsetSet } from "../consumer/offset_set.ts";
import { BRIDGE, filterOf, unacknowledged, WORK_QUEUE } from "../consumer/records.ts";
import { inRuns } from "../in_runs.ts";
import type { Draft } from "../journal/draft.ts";
import { wholeBodies } from "../topic/regenerate.ts";
import { release, STEP } from "./blocks.ts";
import { countBytes, countEnvelope } from "./counters.ts";
import { isKept } from "./release.ts";

const MAX_BATCHES = 512;

type Old = Omit<EnvelopeRow, "event_id" | "family" | "lane"> & { workspace: string };

const OLD = new Table<Old>("envelopes", {
  id: "offset",
  values: ["workspace", "subject", "agents", "accepted_at", "queued_until", "size", "body"],
  json: ["agents"],
});

/** An offset that the horizon must stay below, and what is there. */
export interface Obstacle {
  offset: number;
  reason: string | null;
}

/** What one step may remove. */
export interface Bounds {
  /** Only what was accepted, and says that it occurred, before this time. */
  cutoff: number;
  obstacles: Obstacle[];
  /** Whether unacknowledged work is in the way too. On a follower, the leader has seen to that. */
  mindWork: boolean;
}

/** How a step ended: with a time before which all that it removed occurred, or held up. */
export type Advance = { before: number } | { heldBy: string | null };

/** Removes the next batches, as far as the bounds allow, and leaves what a snapshot needs of them. */
export async function advance(draft: Draft, bounds: Bounds): Promise<Advance> {
  const { horizon } = draft.head;
  const { cutoff } = bounds;
  const next = await draft.rows(batches)
    .select("AND last > ? ORDER BY last LIMIT ?", [horizon, MAX_BATCHES]);
  const [aged = []] = inRuns(next.filter((batch) => batch.created_at < cutoff), STEP.bytes);
  if (aged.length === 0) return { heldBy: null };

  const inRange = `AND "offset" > ? AND "offset" <= ? ORDER BY "offset"`;
  const rows = await draft.rows(OLD).select(inRange, [horizon, aged.at(-1)!.last]);
  const envelopes = [];
  for (const row of rows) {
    const text = await draft.rows(OLD).bodyOf<string>(row);
    const { payload: _, ...envelope }: Envelope = JSON.parse(text);
    envelopes.push({ row, envelope: envelope as Envelope, at: Date.parse(envelope.occurred_at) });
  }
  // An envelope may say that it occurred a little after it was accepted.
  const young = envelopes.find(({ at }) => at >= cutoff)?.row.offset ?? Infinity;
  const [obstacle] = [
    { offset: young, reason: null },
    ...bounds.obstacles,
    ...bounds.mindWork ? await openWork(draft, rows) : [],
  ].sort((a, b) => a.offset - b.offset);
  const passed = aged.filter((batch) => batch.last < obstacle.offset);
  const heldBy = passed.length < aged.length ? obstacle.reason : null;
  if (passed.length === 0) return { heldBy };

  const end = passed.at(-1)!.last;
  const others = await draft.rows(records).select(inRange, [horizon, end]);
  // Each step adds a horizon record, so an idle log would otherwise never come to rest.
  const idle = others.filter(({ kind }) => kind === "horizon").length === end - horizon;
  if (idle && passed.length < MAX_BATCHES) return { heldBy };

  let before = 0;
  for (const { row, envelope, at } of envelopes.filter(({ row }) => row.offset <= end)) {
    await countEnvelope(draft, envelope, row);
    draft.rows(envelopeBodies).delete(row.offset);
    before = Math.max(before, at + 1);
  }
  for (const row of others) {
    const { offset, kind, attribution } = row;
    if (isKept(kind)) {
      draft.rows(kept).put({ offset, accepted_at: timeOf(passed, offset), tombstone: null });
      continue;
    }
    draft.rows(records).delete(offset);
    if (kind !== "block") continue;
    const [{ length: size }] = await wholeBodies(draft, [row]);
    await countBytes(draft, attribution!, { offset, size });
    const ids = [idText(row.body!)];
    await release(draft, attribution!.workspace, ids, offset);
  }
  OffsetSet.forget(draft, end);
  // The last one stays, since the next batch names its hash.
  const sql = "DELETE FROM batches WHERE tenant = ? AND last < ?";
  draft.execute({ sql, params: [draft.tenant, end] });
  draft.head.horizon = end;
  return { before };
}

/** For each work queue and consumer, the first of these messages that it is not done with. */
async function openWork(draft: Draft, rows: Old[]): Promise<Obstacle[]> {
  const queued = rows.filter((row) => draft.now < (row.queued_until ?? 0)).map((row) => row.offset);
  const done = (await new OffsetSet(draft, WORK_QUEUE).among(queued))
    .union(await new OffsetSet(draft, BRIDGE).among(queued));
  const obstacles = queued.filter((offset) => !done.has(offset)).slice(0, 1)
    .map((offset) => ({ offset, reason: `the work-queue message at offset ${offset}` }));

  const streamed = rows.filter((row) => row.queued_until === null);
  for (const [workspace, messages] of Map.groupBy(streamed, (row) => row.workspace)) {
    for (const consumer of await draft.rows(consumers, workspace).list()) {
      const filter = filterOf(workspace, consumer);
      const own = messages.filter((row) => filter.accepts(row));
      const [first] = await unacknowledged(draft, consumer, own);
      if (!first) continue;
      const reason = `the consumer ${consumer.name} of ${workspace}, at offset ${first.offset}`;
      obstacles.push({ offset: first.offset, reason });
    }
  }
  return obstacles;
}

function timeOf(passed: BatchRow[], offset: number): number {
  return passed.find((batch) => batch.last >= offset)!.created_at;
}
