/** Retention: it walks each log in small steps, and the journal has a turn between any two. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Refusal } from "../../protocol/errors.ts";
import { unsignedRecord } from "../../protocol/log/bodies.ts";
import { listTenants, writeHead } from "../../store/head.ts";
import { progress } from "../../store/tables.ts";
import type { Broker, Extension } from "../broker.ts";
import { apply } from "../journal/apply.ts";
import type { Draft } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";
import { notedUpTo, noteUses, sweepBlocks } from "./blocks.ts";
import { sweepCommits } from "./commits.ts";
import { advance, type Obstacle } from "./horizon.ts";
import { tooOld } from "./release.ts";
import { stepsTaken } from "./snapshot.ts";

/** The logs are looked at ten times in each period of retention, within these bounds. */
const PAUSE_MS = { least: 100, most: 60_000 };

/** How long a copy that is being made is waited for, from its last sign of life. */
const HOLD_MS = 30_000;

export class Retention implements Extension {
  readonly ms: number;
  readonly #broker: Broker;
  readonly #holds = new Map<string, Map<unknown, { after: number; until: number }>>();
  readonly #heldBy = new Map<string, string | null>();
  readonly #running: Promise<void>;

  constructor(broker: Broker, ms: number) {
    this.#broker = broker;
    this.ms = ms;
    this.#running = this.#run();
  }

  screen({ value }: Entry<"envelope">): Refusal | undefined {
    return value.occurredAt < this.#broker.clock() - this.ms ? tooOld() : undefined;
  }

  /** Keeps what follows an offset for a while, or from 0 the snapshot too. `undefined` lets go. */
  hold(tenant: string, holder: unknown, after?: number): void {
    const holds = this.#holds.getOrInsertComputed(tenant, () => new Map());
    if (after === undefined) holds.delete(holder);
    else holds.set(holder, { after, until: performance.now() + HOLD_MS });
  }

  /** What last kept a log's horizon from moving, other than age. */
  heldBy(tenant: string): string | null {
    return this.#heldBy.get(tenant) ?? null;
  }

  /** Removes all of a log that may go now. */
  async collect(tenant: string): Promise<void> {
    const { stopping, roles } = this.#broker;
    // Steps chase a fixed time, so that a busy log cannot keep the others waiting.
    const cutoff = this.#broker.clock() - this.ms;
    const step = async (draft: Draft) =>
      roles.stateOf(tenant) !== "loading" && await this.#step(draft, cutoff);
    while (!stopping.aborted && await this.#broker.drafts.exclusively(tenant, step));
  }

  close(): Promise<void> {
    return this.#running;
  }

  async #run(): Promise<void> {
    const { database, feed, log, stopping: signal } = this.#broker;
    const pause = Math.min(Math.max(this.ms / 10, PAUSE_MS.least), PAUSE_MS.most);
    const report = (error: unknown) => log.error("Retention failed, and will try again", { error });
    while (await sleep(pause, true, { signal }).catch(() => false)) {
      const tenants = await listTenants(database).catch(report) as string[] | undefined;
      for (const tenant of tenants ?? []) {
        // A live reader that nothing matches moves up, and so stays ahead of the horizon.
        feed.announceHere(tenant);
        await this.collect(tenant).catch(report);
      }
    }
  }

  /** Returns whether there may be more to do. */
  async #step(draft: Draft, cutoff: number): Promise<boolean> {
    const { head, tenant } = draft;
    const leads = this.#broker.leads(tenant);
    const obstacles = await this.#obstacles(draft, leads);
    if (obstacles.some(({ offset, reason }) => offset <= head.horizon && reason === COPY)) {
      this.#heldBy.set(tenant, COPY);
      return false;
    }
    // Uses are dropped only after they were noted, and never in the same draft.
    const noted = await notedUpTo(draft);
    if (noted < head.horizon) return await noteUses(draft) || true;

    let before = 0;
    if (!await sweepCommits(draft) && !await sweepBlocks(draft)) {
      const swept = head.horizon;
      obstacles.push({ offset: noted + 1, reason: UNNOTED });
      const moved = await advance(draft, { cutoff, obstacles, mindWork: leads });
      if ("before" in moved) before = moved.before;
      else if (moved.heldBy === UNNOTED) return await noteUses(draft) || true;
      this.#heldBy.set(tenant, "heldBy" in moved ? moved.heldBy : null);
      if (leads && (head.horizon > swept || swept > head.swept)) {
        const value = { offset: head.horizon, before, swept };
        await apply(this.#broker, draft, [unsignedRecord("horizon", value)]);
        draft.seal(this.#broker.node.keyId);
      }
      if (head.horizon === swept) return false;
      draft.execute(writeHead(tenant, head));
    }
    draft.rows(progress).put({ name: "steps", value: await stepsTaken(draft) + 1 });
    return true;
  }

  async #obstacles(draft: Draft, leads: boolean): Promise<Obstacle[]> {
    const { tenant, head, reader } = draft;
    const after = (offset: number, reason: string) => ({ offset: offset + 1, reason });
    const holds = this.#holds.get(tenant) ?? new Map();
    for (const [holder, { until }] of holds) if (until < performance.now()) holds.delete(holder);
    const obstacles = holds.values().map((hold) => after(hold.after, COPY)).toArray();
    // A follower that removed more than its leader could not judge what the leader goes on to accept.
    if (!leads) return [...obstacles, after(head.swept, "the leader, which still keeps it")];

    const sql = "SELECT published FROM bridges WHERE tenant = ?";
    for (const { published } of await reader.all<{ published: number }>(sql, [tenant])) {
      obstacles.push(after(published, "the bridge to NATS, which has not published it"));
    }
    const replicated = await this.#broker.watermark.of(tenant);
    return [...obstacles, after(replicated, "--min-followers, which has not been met for it")];
  }
}

const COPY = "a follower or an export that is still reading";
const UNNOTED = "the search for blocks in use";
