/** Handing messages out. Leases are rows outside the log, so they outlast a restart. */
import { type ConsumerRow, consumers, type MessageRow } from "../../store/tables.ts";
import { exhausted } from "../conductor/audit_notes.ts";
import type { Draft } from "../journal/draft.ts";
import { PAGE } from "../reader/page.ts";
import { findAt, type Found, scan } from "../reader/scan.ts";
import { type Lease, LeaseBook } from "./lease_book.ts";
import { deliverable, filterOf, isQueued, offsetsOf, WORK_QUEUE } from "./records.ts";

/** How many pages one pull may pass over while it holds the log's lock. */
const MAX_SCANS = 10;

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
  readonly #book: LeaseBook;

  constructor(draft: Draft, workspace: string, consumer: ConsumerRow) {
    this.#draft = draft;
    this.#workspace = workspace;
    this.#consumer = consumer;
    this.#book = new LeaseBook(draft, consumer.number);
  }

  /** Leases up to `count` messages: first those that are due again, then new ones. */
  async take(count: number, visible: number): Promise<Leased> {
    const draft = this.#draft;
    const { now } = draft;
    const due = await this.#book.due(now, count);
    const stored = await findAt(draft, this.#workspace, due.offsets);
    const again = await this.#open(stored.filter((row) => !!row));
    const fresh = await this.#scan(count - again.length, visible);
    const open = [...again, ...fresh.rows];
    await this.#inherit(fresh.rows);
    const held = await this.#book.on(offsetsOf(open));

    const deliveries: Delivery[] = [];
    const changed: Lease[] = [];
    let retryAt = fresh.more ? now : due.nextAt;
    let bytes = 0;
    for (const [index, row] of open.entries()) {
      // What is due again can stay due. What was just scanned must be leased now, or never.
      if (bytes >= PAGE.bytes && row.offset <= this.#consumer.scanned) continue;
      const lease = held[index] ??
        { offset: row.offset, deliveries: 0, dueAt: now, queued: isQueued(row) };
      if (this.#deliver(row, lease)) deliveries.push({ row, delivery: lease.deliveries });
      else retryAt = Math.min(retryAt, lease.dueAt ?? Infinity);
      changed.push(lease);
      bytes += row.size;
    }
    const ended = [...new Set(due.offsets).difference(new Set(offsetsOf(again)))];
    await this.#book.change(changed, ended);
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
    const leases = await this.#book.on(offsetsOf(rows));
    // An offset that is named twice has one lease.
    const held = new Map(leases.filter((lease) => !!lease).map((lease) => [lease.offset, lease]));
    for (const [index, row] of rows.entries()) {
      const lease = held.get(row.offset);
      if (!lease || lease.deliveries !== (deliveries?.[index] ?? lease.deliveries)) continue;
      const spent = lease.deliveries >= max_deliveries;
      if (how.action === "retry") {
        const parked = lease.dueAt === null || (spent && lease.dueAt <= now);
        if (parked) Object.assign(lease, { deliveries: 0, dueAt: now });
      } else if (lease.dueAt !== null) {
        if (how.action === "extend") lease.dueAt = now + ack_wait_ms;
        else if (spent) this.#park(row, lease);
        else lease.dueAt = now + how.delayMs;
      }
    }
    await this.#book.change([...held.values()]);
  }

  /**
   * The next messages to deliver that the consumer has not yet seen. A restored or promoted log
   * remembers only acknowledgements, so there may be a long run of those to pass over first.
   */
  async #scan(count: number, visible: number): Promise<{ rows: Found[]; more: boolean }> {
    const consumer = this.#consumer;
    const filter = filterOf(this.#workspace, consumer);
    const rows: Found[] = [];
    let { scanned } = consumer;
    for (let step = 0; step < MAX_SCANS && rows.length < count && scanned < visible; step++) {
      const budget = { count: step === 0 ? count : PAGE.count, bytes: PAGE.bytes };
      const found = await scan(this.#draft, filter, scanned, visible, budget);
      const open = await this.#open(found.rows);
      rows.push(...open.splice(0, count - rows.length));
      scanned = open.length > 0 ? open[0].offset - 1 : found.scanned;
      if (rows.length > 0) break;
    }
    const more = scanned < visible;
    if (rows.length > 0 || more || scanned - consumer.scanned > PAGE.count) {
      this.#draft.rows(consumers, this.#workspace).put({ ...consumer, scanned });
    }
    return { rows, more };
  }

  /** Those that are neither done with nor too late. */
  async #open(rows: Found[]): Promise<Found[]> {
    const { now } = this.#draft;
    const timely = rows.filter((row) => row.queued_until === null || now < row.queued_until);
    return await deliverable(this.#draft, this.#consumer, timely);
  }

  /** A work queue's leases outlive a deleted consumer, and pass to the next that comes upon them. */
  async #inherit(rows: Found[]): Promise<void> {
    const orphans = new LeaseBook(this.#draft, WORK_QUEUE);
    const queued = offsetsOf(rows.filter(isQueued));
    const left = (await orphans.on(queued)).filter((lease) => !!lease);
    if (left.length === 0) return;
    await this.#book.change(left);
    await orphans.change([], queued);
  }

  /** Takes the lease for one more delivery, unless it is held or spent. */
  #deliver(row: MessageRow, lease: Lease): boolean {
    const { now } = this.#draft;
    if (lease.dueAt === null || lease.dueAt > now) return false;
    if (lease.deliveries >= this.#consumer.max_deliveries) {
      this.#park(row, lease);
      return false;
    }
    lease.deliveries++;
    lease.dueAt = now + this.#consumer.ack_wait_ms;
    return true;
  }

  #park({ subject, offset }: MessageRow, lease: Lease): void {
    lease.dueAt = null;
    this.#draft.notes.push(exhausted(this.#workspace, this.#consumer.name, subject, offset));
  }
}
