import { leased, type LeasedRow, type LeaseGroup } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { bitOf, bitsByPage, PAGE_OFFSETS, pageOf } from "./pages.ts";

/** Outside the log: a message that was handed out and not yet acknowledged. */
export interface Lease {
  offset: number;
  deliveries: number;
  /** When it may be handed out again; `null` while it is parked. */
  dueAt: number | null;
  /** Whether the message is a work queue's. */
  queued: boolean;
}

const PAGES_A_QUERY = 256;

/** One owner's leases. */
export class LeaseBook {
  readonly #rows;

  constructor(view: View, owner: number) {
    this.#rows = view.rows(leased, owner);
  }

  /** The lease on each of these offsets, if it has one. */
  async on(offsets: readonly number[]): Promise<(Lease | undefined)[]> {
    await this.#rows.getAll([...bitsByPage(offsets).keys()]);
    return offsets.map((offset) => leaseIn(this.#rows.loaded(pageOf(offset)), offset));
  }

  /** Up to `count` offsets whose leases have run out, and when the next may. */
  async due(now: number, count: number): Promise<{ offsets: number[]; nextAt: number }> {
    const after = (time: number) =>
      this.#rows.select("AND due_at > ? ORDER BY due_at, page LIMIT 1", [time]);
    let nextAt = (await after(-1))[0]?.due_at ?? Infinity;
    const offsets: number[] = [];
    if (nextAt > now) return { offsets, nextAt };

    nextAt = Infinity;
    const ended = await this.#rows
      .select("AND due_at <= ? ORDER BY due_at, page LIMIT ?", [now, count]);
    for (const { offset, dueAt } of [...ended, ...await after(now)].flatMap(leasesIn)) {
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

  /** Adds or replaces some leases, and ends those on some other offsets. */
  async change(put: readonly Lease[], ended: readonly number[] = []): Promise<void> {
    const touched = bitsByPage(put.map(({ offset }) => offset).concat(ended));
    const rows = await this.#rows.getAll([...touched.keys()]);
    const pages = new Map<number, LeaseGroup[]>();
    for (const [index, [page, bits]] of [...touched].entries()) {
      const left = rows[index]?.groups.map((group) => ({ ...group, bits: group.bits & ~bits }));
      pages.set(page, left?.filter((group) => group.bits !== 0) ?? []);
    }
    for (const lease of put) join(pages.get(pageOf(lease.offset))!, lease);
    for (const [page, groups] of pages) {
      const earliest = Math.min(...groups.map(({ dueAt }) => dueAt ?? Infinity));
      const due_at = earliest < Infinity ? earliest : null;
      if (groups.length > 0) this.#rows.put({ page, due_at, groups });
      else if (this.#rows.loaded(page)) this.#rows.delete(page);
    }
  }

  /** Ends every lease, and returns them. */
  async drain(): Promise<Lease[]> {
    const rows = await this.#rows.list();
    for (const { page } of rows) this.#rows.delete(page);
    return rows.flatMap(leasesIn);
  }
}

function join(groups: LeaseGroup[], { offset, deliveries, dueAt, queued }: Lease): void {
  const alike = groups.find((one) =>
    one.dueAt === dueAt && one.deliveries === deliveries && one.queued === queued
  );
  if (alike) alike.bits |= bitOf(offset);
  else groups.push({ bits: bitOf(offset), deliveries, dueAt, queued });
}

function leaseIn(row: LeasedRow | undefined, offset: number): Lease | undefined {
  const group = row?.groups.find(({ bits }) => bits & bitOf(offset));
  return group &&
    { offset, deliveries: group.deliveries, dueAt: group.dueAt, queued: group.queued };
}

function leasesIn(row: LeasedRow): Lease[] {
  return Array.from(
    { length: PAGE_OFFSETS },
    (_, slot) => leaseIn(row, row.page * PAGE_OFFSETS + slot),
  )
    .filter((lease) => !!lease);
}
