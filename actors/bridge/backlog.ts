/** What a log holds for NATS. */
import { LIMITS } from "../../protocol/limits.ts";
import { Table } from "../../store/table.ts";
import { consumers, type EnvelopeRow } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { LeaseBook } from "../consumer/lease_book.ts";
import { OffsetSet } from "../consumer/offset_set.ts";
import { BRIDGE, filterOf, WORK_QUEUE } from "../consumer/records.ts";

/** An envelope on its way out. */
export type Outgoing = Omit<EnvelopeRow, "family" | "lane" | "accepted_at"> & { workspace: string };

/** The envelopes of all a tenant's workspaces, by offset. They are written through `envelopes`. */
export const outgoing = new Table<Outgoing>("envelopes", {
  id: "offset",
  values: ["workspace", "event_id", "subject", "agents", "queued_until", "size", "body"],
  json: ["agents"],
});

/** How many messages may await their acknowledgements at once. */
const WINDOW = 256;

/** The next envelopes between two offsets. `scanned` is how far they are complete. */
export async function nextPage(
  view: View,
  after: number,
  upTo: number,
  workspace?: string,
): Promise<{ rows: Outgoing[]; scanned: number }> {
  const found = await view.rows(outgoing).select(
    `${workspace ? "AND workspace = ?" : ""} AND "offset" > ? AND "offset" <= ?
     ORDER BY "offset" LIMIT ${WINDOW}`,
    workspace ? [workspace, after, upTo] : [after, upTo],
  );
  let bytes = 0;
  const rows = found.filter(({ size }) => (bytes += size) - size < LIMITS.batchBytes);
  const more = rows.length === WINDOW || rows.length < found.length;
  return { rows, scanned: more ? rows.at(-1)!.offset : upTo };
}

/**
 * Leaves out the work-queue messages that are not for NATS, and marks the others, so that no
 * consumer of the broker's will deliver them. That is decided under the log's lock, as leases are,
 * and is durable before anything is sent.
 */
export async function claim(broker: Broker, tenant: string, rows: Outgoing[]): Promise<Outgoing[]> {
  const queued = rows.filter((row) => row.queued_until !== null);
  if (queued.length === 0) return rows;
  const { workspace } = queued[0];
  const offsets = queued.map((row) => row.offset);
  const kept = new Set<Outgoing>();
  await broker.journals.ask(tenant, {
    type: "amend",
    async change(draft) {
      const marks = new OffsetSet(draft, BRIDGE);
      const marked = await marks.among(offsets);
      const acknowledged = await new OffsetSet(draft, WORK_QUEUE).among(offsets);
      const leases = await new LeaseBook(draft, WORK_QUEUE).on(offsets);
      const leased = new Set(leases.map((lease) => lease?.offset));
      const filters = (await draft.rows(consumers, workspace).list())
        .map((consumer) => filterOf(workspace, consumer));
      const isOwn = (row: Outgoing) =>
        acknowledged.has(row.offset) || leased.has(row.offset) ||
        filters.some((filter) => filter.accepts(row));
      const fresh = [];
      for (const row of queued) {
        if (draft.now >= row.queued_until!) kept.add(row);
        else if (marked.has(row.offset)) continue;
        else if (isOwn(row)) kept.add(row);
        else fresh.push(row.offset);
      }
      await marks.add(fresh);
    },
  });
  return rows.filter((row) => !kept.has(row));
}
