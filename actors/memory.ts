/** Bounds the memory that large requests and answers hold, whoever sends or awaits them. */
import { setTimeout } from "node:timers/promises";

const MIB = 1024 * 1024;

/** Up to this size, bytes on their way are part of what a connection costs. */
export const SMALL_BYTES = 128 * 1024;

/**
 * A peer that falls a second behind 256 KiB a second loses its share, but only if another needs it.
 * Time is counted in ticks, which a busy broker skips: its own delays are not held against a peer.
 */
const PACE = { tickMs: 125, bytesPerTick: 32 * 1024, slackTicks: 8 };

/** Some of a {@linkcode MemoryBudget}. */
export class Share implements Disposable {
  readonly #budget: MemoryBudget;
  #bytes = 0;
  #ticksLeft = PACE.slackTicks;
  #ticker?: ReturnType<typeof setInterval>;
  #evict?: () => void;

  constructor(budget: MemoryBudget) {
    this.#budget = budget;
  }

  get bytes(): number {
    return this.#bytes;
  }

  resize(bytes: number): this {
    this.#budget.used += bytes - this.#bytes;
    this.#bytes = bytes;
    if (bytes > 0) this.#budget.shares.add(this);
    else this.#budget.shares.delete(this);
    return this;
  }

  /** From now on it is up to a peer how long the share is held. `evict` must let go of the bytes. */
  awaitPeer(evict: () => void): this {
    this.#evict = evict;
    this.#ticker = setInterval(() => this.#ticksLeft--, PACE.tickMs);
    Deno.unrefTimer(this.#ticker);
    return this;
  }

  /** Notes that the peer has sent or taken this much more. */
  progress(bytes: number): void {
    const earned = Math.max(this.#ticksLeft, -PACE.slackTicks) + bytes / PACE.bytesPerTick;
    this.#ticksLeft = Math.min(earned, PACE.slackTicks);
  }

  peerDone(): void {
    clearInterval(this.#ticker);
    this.#evict = undefined;
  }

  evictIfLagging(): void {
    const evict = this.#evict;
    if (!evict || this.#ticksLeft > 0) return;
    this[Symbol.dispose]();
    evict();
  }

  [Symbol.dispose](): void {
    this.peerDone();
    this.resize(0);
  }
}

/** A number of bytes, shared out. */
export class MemoryBudget {
  used = 0;
  readonly shares: Set<Share> = new Set();
  readonly #capacity: number;
  /** Tenants take turns, so that one with many readers does not keep another waiting. */
  readonly #waiting = new Map<string, { bytes: number; admit(share: Share): void }[]>();

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** A share, whether or not there is room for it. */
  claim(bytes: number): Share {
    return new Share(this).resize(bytes);
  }

  hasRoom(bytes: number): boolean {
    return this.used === 0 || this.used + bytes <= this.#capacity;
  }

  /** Evicts peers that lag, the earliest first, until there is room. Returns whether there is. */
  makeRoom(bytes: number, except?: Share): boolean {
    for (const share of this.shares) {
      if (this.hasRoom(bytes)) break;
      if (share !== except) share.evictIfLagging();
    }
    return this.hasRoom(bytes);
  }

  /** Waits for room to load these rows. A little needs none. */
  async roomFor(tenant: string, rows: readonly { size: number }[]): Promise<Share | undefined> {
    const bytes = rows.reduce((sum, { size }) => sum + size, 0);
    if (bytes <= SMALL_BYTES) return undefined;
    const idle = this.#waiting.size === 0;
    if (idle && this.makeRoom(bytes)) return this.claim(bytes);
    const { promise, resolve: admit } = Promise.withResolvers<Share>();
    this.#waiting.getOrInsert(tenant, []).push({ bytes, admit });
    if (idle) this.#admitInTurn();
    return await promise;
  }

  /** It looks by the clock, because a share comes to lag without any event. */
  async #admitInTurn(): Promise<void> {
    for (const [tenant, queue] of this.#waiting) {
      while (!this.makeRoom(queue[0].bytes)) await setTimeout(5);
      const { bytes, admit } = queue.shift()!;
      admit(this.claim(bytes));
      this.#waiting.delete(tenant);
      if (queue.length > 0) this.#waiting.set(tenant, queue);
    }
  }
}

/** Answers that are being made, or that their readers have yet to take. Memory is the process's. */
export const OUTFLOW: MemoryBudget = new MemoryBudget(32 * MIB);
