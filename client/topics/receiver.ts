import { backoffMs, pause } from "../backoff.ts";
import { ConnectionError, isRetryable } from "../exchange.ts";
import type { SubscriptionStatus } from "../subscriptions.ts";
import type { Patience } from "./blocks.ts";
import { TopicIntegrityError } from "./errors.ts";
import type { RemoteTopic } from "./remote.ts";
import type { Replica } from "./replica.ts";

/** Told how a live subscription fares. */
export interface LiveObserver {
  connection(status: SubscriptionStatus): void;
  /** Everything that the broker had a moment ago has been delivered. */
  synced(): void;
}

/** Brings the broker's events into a replica. */
export class Receiver {
  readonly #replica: Replica;
  readonly #remote: RemoteTopic;

  constructor(replica: Replica, remote: RemoteTopic) {
    this.#replica = replica;
    this.#remote = remote;
  }

  /**
   * Fetches what the replica lacks. A refresh in mid-answer can hide a commit's parents before its
   * snapshot is sent, so a parent counts as withheld only when a whole later answer lacks it too.
   *
   * @throws {TopicIntegrityError}
   */
  async catchUp(patience: Patience): Promise<void> {
    const { history } = this.#replica;
    do {
      const waited = new Set(history.waiting);
      await this.#pull(patience);
      if (history.waiting.some((id) => waited.has(id))) {
        const { missing } = history;
        const message = `The broker withholds commit ${missing[0]}, which no snapshot covers.`;
        throw new TopicIntegrityError("missing_parents", message, { missing });
      }
    } while (history.waiting.length > 0);
  }

  /** Catches up and stays live through any outage. It ends with the signal, or throws. */
  async follow(observer: LiveObserver, signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      const options = { signal, onStatus: observer.connection };
      try {
        for await (
          const line of this.#remote.subscribe(() => this.#replica.knownHeads(), options)
        ) {
          if (line.type === "topic_events") await this.#take(decode(line.events), { signal });
          if (line.type !== "synced") continue;
          if (this.#replica.history.waiting.length > 0) await this.catchUp({ signal });
          failures = 0;
          observer.synced();
        }
        return;
      } catch (error) {
        if (!isRetryable(error)) throw error;
        observer.connection("offline");
        await pause(backoffMs(failures++), signal);
      }
    }
  }

  /** An answer that breaks off is asked for again from where it stopped, while that gains ground. */
  async #pull(patience: Patience): Promise<void> {
    for (;;) {
      const known = this.#replica.knownHeads();
      try {
        for await (const events of this.#remote.sync(known, patience)) {
          await this.#take(events, patience);
        }
        return;
      } catch (error) {
        const gained = String(known) !== String(this.#replica.knownHeads());
        if (!(error instanceof ConnectionError && gained)) throw error;
      }
    }
  }

  #take(events: Uint8Array[], patience: Patience): Promise<void> {
    const { blocks } = this.#remote;
    return this.#replica.receive(events, (root, maxBytes) => blocks.tree(root, maxBytes, patience));
  }
}

function decode(events: string[]): Uint8Array[] {
  try {
    return events.map((text) => Uint8Array.fromBase64(text, { alphabet: "base64url" }));
  } catch (cause) {
    throw new TopicIntegrityError("malformed_event", "The broker sent no base64url.", { cause });
  }
}
