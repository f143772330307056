import { Table } from "../../store/table.ts";
import type { View } from "../../store/view.ts";
import { PAGE_OFFSETS, pageOf } from "./offset_set.ts";

/** Outside the log: a message that was handed out and not yet acknowledged. */
export interface Lease {
  offset: number;
  deliveries: number;
  /** When it may be handed out again; `null` while it is parked. */
  dueAt: number | null;
}

interface PageRow {
  page: number;
  /** The earliest of its leases'. */
  due_at: number | null;
  slots: [slot: number, deliveries: number, dueAt: number | null][];
}

const leased = new Table<PageRow>("leased", {
  scope: ["owner"],
  id: "page",
  values: ["due_at", "slots"],
  json: ["slots"],
});

const PAGES_A_QUERY = 256;

/** One owner's leases. */
export class LeaseBook {
  readonly #rows;

  constructor(view: View, owner: number) {
    this.#rows = view.rows(leased, owner);
  }

  /** The leases on these offsets, and perhaps on some near them. */
  async around(offsets: readonly number[]): Promise<Map<number, Lease>> {
    const rows = await this.#rows.getAll([...new Set(offsets.map(pageOf))]);
    return new Map(rows.flatMap(leasesIn).map((lease) => [lease.offset, lease]));
  }

  /** Up to `count` offsets whose leases have run out, and when the next may. */
  async due(now: number, count: number): Promise<{ offsets: number[]; nextAt: number }> {
    const offsets: number[] = [];
    let nextAt = Infinity;
    const ended = await this.#rows
      .select("AND due_at <= ? ORDER BY due_at, page LIMIT ?", [now, count]);
    const next = await this.#rows.select("AND due_at > ? ORDER BY due_at, page LIMIT 1", [now]);
    for (const { offset, dueAt } of [...ended, ...next].flatMap(leasesIn)) {
      if (dueAt === null) continue;
      if (dueAt > now) nextAt = Math.min(nextAt, dueAt);
      // Some of these may only be parked or dropped, so others may lie behind them.
      else if (offsets.push(offset) === count) return { offsets, nextAt: now };
    }
    return { offsets, nextAt };
  }

  /** Every stored lease, by offset. */
  async *stored(): AsyncGenerator<Lease[]> {
    for (let after = -1, rows;; after = rows.at(-1)!.page) {
      rows = await this.#rows.select("AND page > ? ORDER BY page LIMIT ?", [after, PAGES_A_QUERY]);
      yield rows.flatMap(leasesIn);
      if (rows.length < PAGES_A_QUERY) return;
    }
  }

  /** Adds or replaces some leases, and ends those on some offsets. */
  async change(put: readonly Lease[], ended: readonly number[] = []): Promise<void> {
    const touched = [...put.map(({ offset }) => offset), ...ended];
    const leases = await this.around(touched);
    const emptied = new Set(leases.keys().map(pageOf));
    for (const lease of put) leases.set(lease.offset, lease);
    for (const offset of ended) leases.delete(offset);
    for (const [page, held] of Map.groupBy(leases.values(), ({ offset }) => pageOf(offset))) {
      const earliest = Math.min(...held.map(({ dueAt }) => dueAt ?? Infinity));
      emptied.delete(page);
      this.#rows.put({
        page,
        due_at: earliest < Infinity ? earliest : null,
        slots: held.sort((a, b) => a.offset - b.offset)
          .map(({ offset, deliveries, dueAt }) => [offset % PAGE_OFFSETS, deliveries, dueAt]),
      });
    }
    for (const page of emptied) this.#rows.delete(page);
  }

  /** Ends every lease, and returns them. */
  async drain(): Promise<Lease[]> {
    const rows = await this.#rows.list();
    for (const { page } of rows) this.#rows.delete(page);
    return rows.flatMap(leasesIn);
  }
}

function leasesIn(row: PageRow | undefined): Lease[] {
  if (!row) return [];
  const first = row.page * PAGE_OFFSETS;
  return row.slots.map(([slot, deliveries, dueAt]) => ({
    offset: first + slot,
    deliveries,
    dueAt,
  }));
}
