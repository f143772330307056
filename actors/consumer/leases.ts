/** Handing messages out. Leases are rows outside the log, so they outlast a restart. */
import {
  type ConsumerRow,
  consumers,
  type LeaseRow,
  leases,
  type MessageRow,
} from "../../store/tables.ts";
import { exhausted } from "../conductor/audit_notes.ts";
import type { Draft } from "../journal/draft.ts";
import { PAGE } from "../reader/page.ts";
import { findAt, type Found, scan } from "../reader/scan.ts";
import { deliverable, filterOf, ownerOf } from "./records.ts";

/** A message, and which delivery of it this is. */
export interface Delivery {
  row: Found;
  delivery: number;
}

/** What a pull finds. */
export interface Leased {
  deliveries: Delivery[];
  /** When there may be more without any new envelope. */
  retryAt: number;
}

/** What a worker can say of a message short of acknowledging it. */
export interface Rescheduling {
  action: "nak" | "extend" | "retry";
  /** After a `nak`, how long the message rests. */
  delayMs: number;
}

/** One consumer's leases, within a draft. */
export class Leases {
  readonly #draft: Draft;
  readonly #workspace: string;
  readonly #consumer: ConsumerRow;

  constructor(draft: Draft, workspace: string, consumer: ConsumerRow) {
    this.#draft = draft;
    this.#workspace = workspace;
    this.#consumer = consumer;
  }

  /** Leases up to `count` messages: first those that are due again, then new ones. */
  async take(count: number, visible: number): Promise<Leased> {
    const draft = this.#draft;
    const consumer = this.#consumer;
    const earliest = await draft.reader.all<{ offset: number; due_at: number }>(
      `SELECT "offset", due_at FROM leases WHERE tenant = ? AND consumer = ? AND due_at IS NOT NULL
       ORDER BY due_at, "offset" LIMIT ?`,
      [draft.tenant, consumer.number, count + 1],
    );
    const due = earliest.filter(({ due_at }) => due_at <= draft.now).slice(0, count);
    // Some of those that are due may only be parked or dropped, so others may lie behind them.
    let retryAt = due.length === count ? draft.now : earliest[due.length]?.due_at ?? Infinity;
    const again = await findAt(draft, this.#workspace, due.map(({ offset }) => offset));
    const candidates = again.filter((row) => !!row);

    if (candidates.length < count) {
      const filter = filterOf(this.#workspace, consumer);
      const budget = { count: count - candidates.length, bytes: PAGE.bytes };
      const { rows, scanned } = await scan(draft, filter, consumer.scanned, visible, budget);
      candidates.push(...rows);
      if (scanned < visible) retryAt = draft.now;
      if (rows.length > 0 || scanned < visible || scanned - consumer.scanned > PAGE.count) {
        draft.rows(consumers, this.#workspace).put({ ...consumer, scanned });
      }
    }

    const open = await deliverable(draft, consumer, candidates);
    for (const row of open) this.#rowsOf(row).want(row.offset);
    const deliveries: Delivery[] = [];
    let bytes = 0;
    for (const row of open) {
      // What is due again can stay due. What was just scanned must be leased now, or never.
      if (bytes >= PAGE.bytes && row.offset <= consumer.scanned) continue;
      const lease = await this.#leaseOf(row);
      if (this.#deliver(row, lease)) deliveries.push({ row, delivery: lease.deliveries });
      else retryAt = Math.min(retryAt, lease.due_at ?? Infinity);
      bytes += row.size;
    }
    return { deliveries, retryAt };
  }

  /** @param deliveries If given, a lease that has since passed to another worker is left alone. */
  async reschedule(
    rows: MessageRow[],
    how: Rescheduling,
    deliveries?: readonly number[],
  ): Promise<void> {
    const { now } = this.#draft;
    const { ack_wait_ms, max_deliveries } = this.#consumer;
    for (const row of rows) this.#rowsOf(row).want(row.offset);
    for (const [index, row] of rows.entries()) {
      const lease = await this.#rowsOf(row).get(row.offset);
      if (!lease || lease.deliveries !== (deliveries?.[index] ?? lease.deliveries)) continue;
      const spent = lease.deliveries >= max_deliveries;
      if (how.action === "retry") {
        const parked = lease.due_at === null || (spent && lease.due_at <= now);
        if (parked) Object.assign(lease, { deliveries: 0, due_at: now });
      } else if (lease.due_at !== null) {
        if (how.action === "extend") lease.due_at = now + ack_wait_ms;
        else if (spent) this.#park(row, lease);
        else lease.due_at = now + how.delayMs;
      }
      this.#rowsOf(row).put(lease);
    }
  }

  /** Takes the lease for one more delivery, unless it is held, spent or too late. */
  #deliver(row: MessageRow, lease: LeaseRow): boolean {
    const { now } = this.#draft;
    if (now >= (row.queued_until ?? Infinity)) {
      this.#rowsOf(row).delete(row.offset);
      return false;
    }
    this.#rowsOf(row).put(lease);
    if (lease.due_at === null || lease.due_at > now) return false;
    if (lease.deliveries >= this.#consumer.max_deliveries) {
      this.#park(row, lease);
      return false;
    }
    lease.deliveries++;
    lease.due_at = now + this.#consumer.ack_wait_ms;
    return true;
  }

  #park({ subject, offset }: MessageRow, lease: LeaseRow): void {
    lease.due_at = null;
    this.#draft.notes.push(exhausted(this.#workspace, this.#consumer.name, subject, offset));
  }

  /** A work queue's lease may come from a consumer that was deleted; it then passes to this one. */
  async #leaseOf(row: MessageRow): Promise<LeaseRow> {
    const { offset } = row;
    const lease = await this.#rowsOf(row).get(offset) ??
      { offset, deliveries: 0, due_at: this.#draft.now };
    return { ...lease, consumer: this.#consumer.number };
  }

  #rowsOf(row: MessageRow) {
    return this.#draft.rows(leases, ownerOf(this.#consumer, row));
  }
}
