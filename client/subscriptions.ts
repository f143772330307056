import type { Envelope } from "../protocol/envelope/envelope.ts";
import { type Problem, Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { abortable, backoffMs, pause, sleep } from "./backoff.ts";
import type { Connection } from "./connection.ts";
import { ConnectionError, isRetryable } from "./exchange.ts";
import { Inbox } from "./inbox.ts";
import { textLines } from "./ndjson.ts";

/** The broker sends a heartbeat after 15 s of silence. With two missed, the stream is dead. */
const WATCHDOG_MS = 40_000;

/** How long one slow reader may hold up the others before it is set aside. */
const PATIENCE_MS = 500;

/** A stream that lasted this long was healthy, so back-off starts afresh after it. */
const HEALTHY_MS = 5000;

/** A stored envelope, with what the broker says about it. */
export interface EnvelopeItem {
  offset: number;
  accepted_at: string;
  subject: string;
  envelope: Envelope;
}

/** What a subject subscription yields. Stored envelopes come once each, in order. */
export type SubjectLine =
  | { type: "envelopes"; items: EnvelopeItem[]; offset: string; up_to_date: boolean }
  | { type: "core"; subject: string; envelope: Envelope };

/** What a topic subscription yields. After a reconnection, events may come a second time. */
export type TopicLine =
  | { type: "topic_events"; events: string[] }
  | { type: "synced"; heads: string[] };

/** Whether a subscription is on an open stream. While `offline`, it keeps trying. */
export type SubscriptionStatus = "connecting" | "connected" | "offline";

/** Which envelopes to follow. */
export interface SubjectSubscription {
  workspace: string;
  /** A NATS pattern. By default, all that the key may read. */
  subject?: string;
  /** A cursor or offset to read after, or `"now"`. By default, the start of the log. */
  offset?: string | number;
}

/** Which topic to follow. */
export interface TopicSubscription {
  workspace: string;
  topic: string;
  /** Asked each time that the stream opens. */
  knownHeads(): readonly string[] | Promise<readonly string[]>;
}

/** Options for one subscription. */
export interface SubscribeOptions {
  /** Ends the loop without an error, as closing the connection does. */
  signal?: AbortSignal;
  /** Told of each change, and with `offline` of its cause. */
  onStatus?(status: SubscriptionStatus, cause?: Error): void;
}

type Line = SubjectLine | TopicLine;
type WireLine = { id?: string } & (Line | { type: "heartbeat" } | ({ type: "error" } & Problem));

interface Entry extends Pick<SubscribeOptions, "onStatus"> {
  id: string;
  wanted: SubjectSubscription | TopicSubscription;
  inbox: Inbox<Line>;
  status?: SubscriptionStatus;
  /** Left off the stream until its reader has caught up. */
  aside?: boolean;
}

/**
 * Many live subscriptions on one HTTP stream, since a browser allows only six to a host.
 *
 * A subscription starts when its loop does and ends with it. It outlasts any outage, and throws only
 * when the broker refuses it. A slow reader costs bounded memory and misses no stored event.
 */
export class Subscriptions {
  readonly #connection: Connection;
  readonly #entries = new Map<string, Entry>();
  #nextId = 0;
  /** Aborted to have the stream opened again with the current list. Absent while nothing runs. */
  #stream: AbortController | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Catches up with a subject, then stays live. The first line comes at once, even if empty. */
  subject(wanted: SubjectSubscription, options?: SubscribeOptions): AsyncGenerator<SubjectLine> {
    return this.#subscribe({ ...wanted }, options) as AsyncGenerator<SubjectLine>;
  }

  /** Catches up with a topic, then stays live. */
  topic(wanted: TopicSubscription, options?: SubscribeOptions): AsyncGenerator<TopicLine> {
    return this.#subscribe(wanted, options) as AsyncGenerator<TopicLine>;
  }

  async *#subscribe(wanted: Entry["wanted"], options: SubscribeOptions = {}): AsyncGenerator<Line> {
    const { closed } = this.#connection;
    const signal = AbortSignal.any(options.signal ? [options.signal, closed] : [closed]);
    if (signal.aborted) return;
    if (this.#entries.size >= LIMITS.subscriptions) {
      const detail = `A connection carries ${LIMITS.subscriptions} subscriptions; open another.`;
      throw new Refusal("too_large", detail);
    }
    const id = String(this.#nextId++);
    const entry: Entry = { id, wanted, inbox: new Inbox(), onStatus: options.onStatus };
    const remove = () => this.#remove(entry);
    signal.addEventListener("abort", remove);
    try {
      this.#entries.set(id, entry);
      this.#report([entry], "connecting");
      this.#reopen();
      yield* entry.inbox.read(signal);
    } finally {
      signal.removeEventListener("abort", remove);
      remove();
    }
  }

  /** The others keep their stream until a line comes for the one that left. */
  #remove(entry: Entry): void {
    if (this.#entries.delete(entry.id) && this.#entries.size === 0) this.#stream?.abort();
  }

  #fail(entry: Entry, error: unknown): void {
    entry.inbox.fail(error);
    this.#remove(entry);
  }

  #reopen(): void {
    if (this.#stream) this.#stream.abort();
    else void this.#run();
  }

  #active(): Entry[] {
    return this.#entries.values().filter((entry) => !entry.aside).toArray();
  }

  async #run(): Promise<void> {
    for (let failures = 0; this.#active().length > 0;) {
      this.#stream = new AbortController();
      // Subscriptions made together share one request.
      await sleep(0);
      const { signal } = this.#stream = new AbortController();
      const entries = this.#active();
      const began = Date.now();
      try {
        if (entries.length > 0) await this.#listen(entries, signal);
      } catch (error) {
        if (signal.aborted) continue;
        if (isRetryable(error)) {
          if (Date.now() - began > HEALTHY_MS) failures = 0;
          this.#report(entries, "offline", error);
          await pause(backoffMs(failures++), signal).catch(() => {});
        } else {
          const id = error instanceof Refusal ? error.facts.id : undefined;
          const refused = entries.find((entry) => entry.id === id);
          for (const entry of refused ? [refused] : entries) this.#fail(entry, error);
        }
      }
    }
    this.#stream = undefined;
  }

  /** Runs one stream. It returns when the list must be sent again, and throws when it breaks. */
  async #listen(entries: Entry[], signal: AbortSignal): Promise<void> {
    const response = await this.#connection.request("POST", "subscribe", {
      json: await abortable(this.#describe(entries), signal),
      giveUpMs: 0,
      timeoutMs: WATCHDOG_MS,
      signal,
    });
    this.#report(entries, "connected");
    for await (const text of textLines(response)) {
      if (signal.aborted) return;
      const line = parseLine(text);
      // Whether this is final, or cured by a new token or another broker, shows on asking again.
      if (line.type === "error") throw new ConnectionError(line.detail);
      if (line.type === "heartbeat") continue;
      const entry = this.#entries.get(line.id!);
      if (!entry) return;
      if (line.type === "envelopes") (entry.wanted as SubjectSubscription).offset = line.offset;
      entry.inbox.put(line, text.length);
      if (entry.inbox.full && !await this.#waitForReader(entry, signal)) return;
    }
    throw new ConnectionError("The broker ended the stream.");
  }

  async #describe(entries: Entry[]): Promise<object> {
    const subjects: object[] = [], topics: object[] = [];
    await Promise.all(entries.map(async (entry) => {
      const { id, wanted } = entry;
      if (!("topic" in wanted)) {
        return subjects.push({ ...wanted, id, offset: String(wanted.offset ?? -1) });
      }
      try {
        const { workspace, topic } = wanted;
        topics.push({ id, workspace, topic, known_heads: await wanted.knownHeads() });
      } catch (error) {
        this.#fail(entry, error);
      }
    }));
    return { subjects, topics };
  }

  /**
   * Holds the stream back for a reader. One that keeps others waiting is set aside instead, for it
   * may itself be waiting on one of them. Returns whether the stream can go on.
   */
  async #waitForReader(entry: Entry, signal: AbortSignal): Promise<boolean> {
    const { drained } = entry.inbox;
    const done = new AbortController();
    drained.then(() => done.abort());
    const waiting = AbortSignal.any([signal, done.signal]);
    while (!waiting.aborted) {
      await sleep(PATIENCE_MS, waiting).catch(() => {});
      if (this.#entries.size > 1) break;
    }
    if (done.signal.aborted) return true;
    entry.aside = true;
    drained.then(() => {
      entry.aside = false;
      if (this.#entries.has(entry.id)) this.#reopen();
    });
    return false;
  }

  #report(entries: Entry[], status: SubscriptionStatus, cause?: Error): void {
    for (const entry of entries) {
      if (entry.status === status || !this.#entries.has(entry.id)) continue;
      entry.status = status;
      try {
        entry.onStatus?.(status, cause);
      } catch (error) {
        this.#fail(entry, error);
      }
    }
  }
}

function parseLine(text: string): WireLine {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new ConnectionError("The stream was cut in the middle of a line.", { cause });
  }
}
