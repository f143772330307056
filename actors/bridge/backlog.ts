/** What a log holds for NATS. */
import { LIMITS } from "../../protocol/limits.ts";
import { Table } from "../../store/table.ts";
import { acknowledgements, consumers, type EnvelopeRow, leases } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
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
      const marks = draft.rows(acknowledgements, BRIDGE);
      const [marked, acknowledged, leased, defined] = await Promise.all([
        marks.getAll(offsets),
        draft.rows(acknowledgements, WORK_QUEUE).getAll(offsets),
        draft.rows(leases, WORK_QUEUE).getAll(offsets),
        draft.rows(consumers, workspace).list(),
      ]);
      const filters = defined.map((consumer) => filterOf(workspace, consumer));
      for (const [index, row] of queued.entries()) {
        if (draft.now >= row.queued_until!) kept.add(row);
        else if (marked[index]) continue;
        else if (acknowledged[index] || leased[index]) kept.add(row);
        else if (filters.some((filter) => filter.accepts(row))) kept.add(row);
        else marks.put({ offset: row.offset });
      }
    },
  });
  return rows.filter((row) => !kept.has(row));
}
