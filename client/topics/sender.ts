import { Refusal } from "../../protocol/errors.ts";
import { abortable, backoffMs, pause, sleep } from "../backoff.ts";
import { isRetryable } from "../exchange.ts";
import type { Patience } from "./blocks.ts";
import type { RemoteTopic } from "./remote.ts";
import type { Replica } from "./replica.ts";
import { Serial } from "./serial.ts";

/** A first commit goes at once. Those that pile up behind it wait this long for company. */
const GATHER_MS = 40;

/** Empties the outbox into the broker. An event leaves the outbox only with a receipt. */
export class Sender {
  readonly #replica: Replica;
  readonly #remote: RemoteTopic;
  readonly #closed: AbortSignal;
  readonly #onError: (error: unknown) => void;
  readonly #sending = new Serial();
  #running = false;
  #resending = false;
  #pause: AbortController | undefined;

  constructor(
    replica: Replica,
    remote: RemoteTopic,
    closed: AbortSignal,
    onError: (error: unknown) => void,
  ) {
    this.#replica = replica;
    this.#remote = remote;
    this.#closed = closed;
    this.#onError = onError;
  }

  /** Resolves once the outbox is empty; rejects if the broker refuses, or stays out of reach. */
  flush(patience: Patience): Promise<void> {
    if (this.#replica.outbox.size === 0) return Promise.resolve();
    return abortable(this.#sending.run(() => this.#drain(patience)), patience.signal);
  }

  /** Sends in the background, through any outage. A refusal stops it until the next call. */
  async start(): Promise<void> {
    if (this.#running) return;
    this.#running = true;
    for (let failures = 0; this.#replica.outbox.size > 0 && !this.#closed.aborted;) {
      try {
        await this.#sending.run(() => this.#sendNext({ signal: this.#closed, giveUpMs: 0 }));
        failures = 0;
        if (this.#replica.outbox.size > 0) await sleep(GATHER_MS, this.#closed);
      } catch (error) {
        if (!isRetryable(error)) {
          this.#onError(error);
          break;
        }
        this.#pause = new AbortController();
        const cutShort = AbortSignal.any([this.#pause.signal, this.#closed]);
        await pause(backoffMs(failures++), cutShort).catch(() => {});
      }
    }
    this.#running = false;
  }

  /** Tries again at once: the broker is known to be back. */
  wake(): void {
    this.#pause?.abort();
    void this.start();
  }

  async #drain(patience: Patience): Promise<void> {
    while (this.#replica.outbox.size > 0) await this.#sendNext(patience);
  }

  async #sendNext(patience: Patience): Promise<void> {
    if (this.#replica.outbox.size === 0) return;
    try {
      await this.#send(patience);
    } catch (error) {
      if (this.#resending || !(error instanceof Refusal && error.code === "missing_parents")) {
        throw error;
      }
      // A broker restored from a backup lacks commits that it once acknowledged.
      this.#replica.resendAll();
      this.#resending = true;
    }
    if (this.#replica.outbox.size === 0) this.#resending = false;
  }

  async #send(patience: Patience): Promise<void> {
    const { events, body } = this.#replica.outbox.nextRequest();
    await this.#remote.blocks.put(events.flatMap(({ blocks }) => blocks), patience);
    await this.#remote.publish(body, events.map(({ eventId }) => eventId), patience);
    const snapshots = events
      .filter(({ id, snapshot }) => snapshot && this.#replica.history.has(id))
      .map(({ id }) => id);
    if (snapshots.length > 0) {
      await this.#remote.refresh(snapshots, patience).catch((error) => {
        if (!(error instanceof Refusal) || error.retryable) throw error;
        // The snapshot is stored, and later commits must not wait behind a refresh that never will be.
        this.#onError(error);
      });
    }
    this.#replica.markSent(events);
  }
}
