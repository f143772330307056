import { setTimeout as sleep } from "node:timers/promises";
import { inPieces, placeholders } from "../../store/database.ts";
import type { Broker } from "../broker.ts";
import type { Span } from "../feed.ts";

const POLL_MS = 400;

/** What is known of a log in which someone is watching. */
interface Progress {
  /** Every commit up to this offset has been announced here. */
  announced: number;
  /** Later commits that have been, too: where each ends, by where it begins. */
  ahead: Map<number, number>;
  /** The log's end and its watermark at the last poll. */
  offset: number;
  watermark: number;
}

/**
 * Polls for commits that were never announced here: a pooler dropped the notification, or its sender
 * died first. Only then does it wake a tenant's readers. While no one watches, it asks nothing.
 */
export class Lookout {
  readonly #broker: Broker;
  #tenants = new Map<string, Progress>();

  /** It polls until the broker stops. */
  constructor(broker: Broker) {
    this.#broker = broker;
    this.#run();
  }

  /** Notes that a commit's readers have been woken. */
  heard(tenant: string, [before, after]: Span): void {
    const progress = this.#tenants.get(tenant);
    if (!progress) return;
    progress.ahead.set(before, after);
    advance(progress);
  }

  async #run(): Promise<void> {
    const { stopping: signal } = this.#broker;
    while (!signal.aborted) {
      // While the store is down, requests say so. The next poll finds whatever this one missed.
      await sleep(POLL_MS, undefined, { signal }).then(() => this.#poll()).catch(() => {});
    }
  }

  async #poll(): Promise<void> {
    const { database, feed, watermark } = this.#broker;
    const watched = new Map<string, Progress>();
    for (const names of inPieces(feed.tenants)) {
      const heads = await database.all<{ tenant: string; offset: number }>(
        `SELECT tenant, "offset" FROM tenants WHERE tenant IN ${placeholders(names.length)}`,
        names,
      );
      for (const { tenant, offset } of heads) {
        watched.set(tenant, this.#compare(tenant, offset, await watermark.of(tenant)));
      }
    }
    this.#tenants = watched;
  }

  #compare(tenant: string, offset: number, watermark: number): Progress {
    const known = this.#tenants.get(tenant);
    const progress = known ?? { announced: 0, ahead: new Map(), offset, watermark };
    // News of the latest commits may be on its way, so only those of the last poll count as missed.
    if (progress.announced < progress.offset || progress.watermark !== watermark) {
      this.#broker.feed.announceHere(tenant);
      progress.announced = Math.max(progress.announced, offset);
      advance(progress);
    }
    return Object.assign(progress, { offset, watermark });
  }
}

/** Moves `announced` past the commits that follow it without a gap. */
function advance(progress: Progress): void {
  for (const [before, after] of [...progress.ahead].sort(([a], [b]) => a - b)) {
    if (before > progress.announced) return;
    progress.announced = Math.max(progress.announced, after);
    progress.ahead.delete(before);
  }
}
