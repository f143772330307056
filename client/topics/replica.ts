import { LIMITS } from "../../protocol/limits.ts";
import { type InspectedEvent, inspectEvent } from "../../protocol/topic/inspect.ts";
import type { Commit, Entry, Ref } from "./commit.ts";
import { distrust, TopicIntegrityError } from "./errors.ts";
import { History } from "./history.ts";
import type { BodyFetcher, Opener } from "./opener.ts";
import { Outbox, type Unsent } from "./outbox.ts";
import { Serial } from "./serial.ts";
import type { StoredEvent, TopicStorage } from "./storage.ts";
import { StoreQueue } from "./store_queue.ts";

/** Signature checks overlap within a group of this many events. */
const GROUP_SIZE = 256;

/** Told what happens to a replica. */
export interface ReplicaObserver {
  commit(commit: Commit): void;
  /** The broker's latest certificate refresh. */
  certificate(certificate: Ref): void;
  outboxChanged(): void;
  error(error: unknown): void;
}

/** An event of this topic, decrypted. */
export interface Opened {
  stored: StoredEvent;
  eventId: string;
  entry?: Entry;
  certificate?: Ref;
}

/** One device's copy of a topic: its history, its outbox, and the store that holds both. */
export class Replica {
  readonly history: History<Entry & { stored: StoredEvent; durable: boolean }>;
  readonly outbox = new Outbox();
  readonly #opener: Opener;
  readonly #observer: ReplicaObserver;
  readonly #writable: boolean;
  readonly #arrivals = new Serial();
  readonly #certificates = new Set<string>();
  #store = new StoreQueue(undefined);

  constructor(opener: Opener, writable: boolean, observer: ReplicaObserver) {
    this.#opener = opener;
    this.#writable = writable;
    this.#observer = observer;
    this.history = new History({
      added: ({ commit, stored, durable }) => {
        if (!durable) this.#write({ add: [stored] });
        observer.commit(commit);
      },
      covered: (forget) => this.#write({ forget }),
    });
  }

  /** Takes up what earlier runs stored, and from then on what other tabs store. */
  load(storage: TopicStorage, name: string): Promise<void> {
    const adopt = (events: StoredEvent[]) =>
      this.#arrivals.run(() => this.#adopt(events)).catch(this.#observer.error);
    return this.#arrivals.run(async () => {
      const store = await storage(name, adopt);
      this.#store = new StoreQueue(store);
      await this.#adopt(await store.load());
    });
  }

  /** Decrypts an event that this device made or has verified before. */
  open(stored: StoredEvent): Promise<Opened> {
    return Promise.try(() => distrust(() => inspectEvent(stored.event)))
      .then((event) => this.#open(event, stored, () => stored.blocks));
  }

  /** Makes an event of this device's own durable, and only then shows and sends it. */
  async keep(opened: Opened): Promise<void> {
    await this.#store.write({ add: [opened.stored] });
    this.#take(opened, true);
  }

  /**
   * Takes events from the broker.
   *
   * @throws {TopicIntegrityError} At the first bad one. Those before it are kept.
   */
  receive(events: Uint8Array[], fetchBody: BodyFetcher): Promise<void> {
    return this.#arrivals.run(async () => {
      for (let start = 0; start < events.length; start += GROUP_SIZE) {
        const group = events.slice(start, start + GROUP_SIZE);
        const outcomes = await Promise.allSettled(group.map((e) => this.#verify(e, fetchBody)));
        for (const outcome of outcomes) {
          if (outcome.status === "rejected") throw outcome.reason;
          if (outcome.value) this.#take(outcome.value, false);
        }
      }
    });
  }

  /** The broker has acknowledged these. */
  markSent(events: Unsent[]): void {
    const sent = events.map(({ id }) => id);
    this.outbox.remove(events);
    this.#write({ sent, forget: sent.filter((id) => !this.history.has(id)) });
    this.#observer.outboxChanged();
  }

  /** Puts the whole history ahead of the outbox again, for a broker that has lost some of it. */
  resendAll(): void {
    const sent = this.history.entries.filter(({ commit }) => !this.outbox.has(commit.id));
    this.outbox.prepend(sent.map((entry) => unsent({ ...entry, eventId: entry.commit.id, entry })));
  }

  /**
   * What to tell the broker that this device has. It ignores heads that it has never seen, so the
   * list also holds the commits under the outbox, and older ones at doubling distances for a broker
   * that is itself behind.
   */
  knownHeads(): string[] {
    const { entries, heads } = this.history;
    const older: string[] = [];
    for (let back = 2; back <= entries.length; back *= 2) older.push(entries.at(-back)!.commit.id);
    const known = new Set([
      ...[...this.#certificates].slice(-1),
      ...older,
      ...heads.map(({ commit }) => commit.id),
      ...this.outbox.foundation,
    ]);
    return [...known].slice(0, LIMITS.knownHeads);
  }

  async close(): Promise<void> {
    await this.#arrivals.settled();
    await this.#store.close();
  }

  async #adopt(events: StoredEvent[]): Promise<void> {
    for (const stored of events) {
      if (this.history.has(stored.id)) continue;
      try {
        this.#take(await this.open(stored), true);
      } catch (error) {
        // A damaged copy of what the broker has is fetched again; an unsent one has no other.
        if (stored.unsent || !(error instanceof TopicIntegrityError)) throw error;
        this.#write({ forget: [stored.id] });
      }
    }
  }

  async #verify(bytes: Uint8Array, fetchBody: BodyFetcher): Promise<Opened | undefined> {
    const event = distrust(() => inspectEvent(bytes));
    if (this.history.has(event.id)) return undefined;
    await this.#opener.verify(event);
    const stored: StoredEvent = { id: event.id, event: bytes, blocks: [], unsent: false };
    return this.#open(event, stored, async (...body) => stored.blocks = await fetchBody(...body));
  }

  async #open(event: InspectedEvent, stored: StoredEvent, body: BodyFetcher): Promise<Opened> {
    const content = event.certificate
      ? { certificate: this.#opener.certificate(event) }
      : { entry: await this.#opener.commit(event, body) };
    return { stored, eventId: event.id, ...content };
  }

  #take(opened: Opened, durable: boolean): void {
    const { stored, entry, certificate } = opened;
    if (entry) this.history.add({ ...entry, stored, durable });
    if (stored.unsent && this.#writable) {
      this.outbox.add(unsent(opened));
      this.#observer.outboxChanged();
    }
    // Only the broker orders certificates, so even this device's own counts when it comes back.
    if (certificate && !stored.unsent && !this.#certificates.has(stored.id)) {
      this.#certificates.add(stored.id);
      if (!durable) this.#write({ add: [stored] });
      this.#observer.certificate(certificate);
    }
  }

  #write(change: Parameters<StoreQueue["write"]>[0]): void {
    this.#store.write(change).catch(this.#observer.error);
  }
}

function unsent({ stored, eventId, entry }: Opened): Unsent {
  const { parents = [], snapshot = false } = entry?.commit ?? {};
  return { ...stored, eventId, parents, snapshot };
}
