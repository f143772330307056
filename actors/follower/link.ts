/** The follower of one tenant's log: it asks for what comes next, stores it, and asks again. */
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../protocol/errors.ts";
import { HEAD_HEADER, VISIBLE_HEADER } from "../../protocol/log/status.ts";
import { CutOff, decodeStream } from "../../protocol/log/stream.ts";
import { readSyncMessage } from "../../protocol/log/sync_codec.ts";
import { epochOf, type Head, readHead } from "../../store/head.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { faultAt } from "../journal/replay.ts";
import { Archive } from "../replay/archive.ts";
import { replayLog } from "../replay/pipeline.ts";
import { restoreLog } from "../replay/restore.ts";
import { locateFork } from "./fork.ts";
import { rebuild, rejoin } from "./rejoin.ts";
import type { Answer, Upstream } from "./upstream.ts";

/** After a failure. Writes may be waiting for this follower, so it never stays away for long. */
const RETRY_MS = { first: 50, longest: 1000 };

export class Link {
  /** Where the followed log ended when it was last heard from. */
  upstreamOffset?: number;
  /** Why the last attempt failed. */
  fault?: Refusal;
  #visible?: string;
  readonly #broker: Broker;
  readonly #upstream: Upstream;
  readonly #tenant: string;
  readonly #stop = new AbortController();
  readonly #running: Promise<void>;

  /** @param delayMs How long to wait before the first request. */
  constructor(broker: Broker, upstream: Upstream, tenant: string, delayMs = 0) {
    this.#broker = broker;
    this.#upstream = upstream;
    this.#tenant = tenant;
    this.#running = this.#run(delayMs);
  }

  /** Resolves once nothing more will be stored. */
  stop(): Promise<void> {
    this.#stop.abort();
    return this.#running;
  }

  async #run(delayMs: number): Promise<void> {
    const { signal } = this.#stop;
    const { log } = this.#broker;
    const about = { tenant: this.#tenant, leader: this.#upstream.url };
    for (let failures = 0; !signal.aborted;) {
      try {
        if (delayMs > 0) await sleep(delayMs, undefined, { signal });
        await this.#round();
        if (this.fault) log.info("Following again", about);
        [this.fault, failures, delayMs] = [undefined, 0, 0];
      } catch (error) {
        if (signal.aborted) return;
        const known = this.fault?.code;
        const fault = this.fault = asFault(error);
        const fields = { ...about, code: fault.code, detail: fault.message, ...fault.facts };
        if (!fault.retryable && "offset" in fault.facts) {
          return log.error("Replication has stopped, and the log is left as it was", fields);
        }
        if (fault.code !== known) log.warn("Cannot follow just now", fields);
        delayMs = Math.min(RETRY_MS.first * 2 ** failures++, RETRY_MS.longest);
      }
    }
  }

  async #round(): Promise<void> {
    const { database, roles, watermark } = this.#broker;
    const [tenant, { signal }] = [this.#tenant, this.#stop];
    if (roles.stateOf(tenant) === "loading") await rebuild(this.#broker, tenant);
    const head = await readHead(database, tenant);
    // The first answer comes at once, so that the status is soon true.
    const live = this.upstreamOffset === undefined || this.fault ? undefined : "long-poll";
    const query = { after: head.offset, hash: head.hash, visible: this.#visible, live };
    let answer: Answer;
    try {
      answer = await this.#upstream.ask(tenant, "batches", { query, epoch: epochOf(head), signal });
    } catch (error) {
      return await this.#recover(error, head);
    }
    this.upstreamOffset = Number(answer.headers.get(HEAD_HEADER) ?? NaN);
    if (!Number.isSafeInteger(this.upstreamOffset)) {
      this.upstreamOffset = undefined;
      for await (const _ of answer.body) break;
      throw new Refusal("unavailable", `${this.#upstream.url} does not answer as a broker does.`);
    }
    this.#visible = answer.headers.get(VISIBLE_HEADER)?.match(/^\d+$/)?.[0];
    watermark.inherit(tenant, Number(this.#visible ?? Infinity));
    await roles.become(tenant, "following");
    await replayLog(this.#broker, tenant, resumable(decodeStream(answer.body, readSyncMessage)));
  }

  /** Deals with a refusal that says something of the two histories. */
  async #recover(error: unknown, head: Head): Promise<void> {
    if (!(error instanceof Refusal) || error.facts.offset === undefined) throw error;
    const [broker, upstream, tenant] = [this.#broker, this.#upstream, this.#tenant];
    const { signal } = this.#stop;
    if (error.code === "offset_gone" && head.offset === 0 && error.facts.offset > 1) {
      const { body } = await upstream.ask(tenant, "snapshot", { signal });
      await using archive = await Archive.open(body);
      if (archive.checkpoint.tenant_id !== tenant) throw faultAt(1, "It is another tenant's log.");
      await restoreLog(broker, archive, { state: "following" });
      return;
    }
    if (error.code === "offset_gone") {
      const why = `The leader no longer has what comes next (${error.message}) ` +
        "If retention removed it, start this follower again on an empty store.";
      throw faultAt(head.offset + 1, new Refusal(error.code, why));
    }
    const peer = { broker, upstream, view: new View(broker.database, tenant), head, signal };
    if (error.code === "stale_epoch" && await rejoin(peer, error.facts.offset)) return;
    throw await locateFork(peer);
  }
}

/** Any failure, as a status reports it. */
export function asFault(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return new Refusal("unavailable", `The follower failed: ${error}`);
}

/** An answer that ends early is a matter for the network, not a fault in the history. */
async function* resumable<T>(values: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* values;
  } catch (error) {
    throw error instanceof CutOff ? new Refusal("unavailable", error.message) : error;
  }
}
