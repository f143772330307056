import type { Connection } from "../../client/connection.ts";
import { follow, read, type ReadOptions } from "../../client/events/reader.ts";
import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { entryKey } from "./entries.ts";

/** How many events one step adds, and how many are held at once. */
const STEP = 100;
const HELD = 300;

/** A filtered step reads this many events at a time, and gives up after so many. */
const SEARCH = { page: 1000, most: 5000 };

/** However fast events come, the page is drawn no more often than this. */
const DRAW_MS = 100;

/** Which events to show. The broker has an index for the subject; `test` is applied here. */
export interface Source {
  workspace: string;
  subject: string;
  test?(item: EnvelopeItem): boolean;
}

/**
 * A window of bounded size that slides along a subject's events. At the end of the log it is live.
 * Every step costs a bounded read, so the length of the log makes no difference.
 */
export class Feed {
  items: EnvelopeItem[] = [];
  /** The window holds the matches from this offset on; 0 if from the start of the log. */
  from = Infinity;
  live = false;
  busy = true;
  error: Error | undefined;
  /** Whether the reader is at the newest event. If not, a full window stops instead of sliding. */
  atEnd = true;
  /** The last offset that has been looked at. */
  #to = 0;
  #following = new AbortController();
  #drawing: ReturnType<typeof setTimeout> | undefined;
  readonly #closing = new AbortController();
  readonly #connection: Connection;
  readonly #source: Source;
  readonly #draw: () => void;

  constructor(connection: Connection, source: Source, draw: () => void) {
    this.#connection = connection;
    this.#source = source;
    this.#draw = draw;
  }

  /** Moves to the end of the log, and stays with it. */
  latest(): Promise<void> {
    return this.#step(async () => {
      this.#stop();
      const { found, from, newest } = await this.#before(Infinity);
      [this.items, this.from, this.#to, this.atEnd] = [found, from, newest, true];
      void this.#follow();
    });
  }

  earlier(): Promise<void> {
    this.atEnd = false;
    return this.#step(async () => {
      const start = this.from;
      const { found, from } = await this.#before(start);
      // The reader went back to the end meanwhile, and the window slid on.
      if (this.from !== start) return;
      const all = [...found, ...this.items];
      [this.items, this.from] = [all.slice(0, HELD), from];
      if (all.length <= HELD) return;
      this.#stop();
      this.#to = this.items.at(-1)!.offset;
    });
  }

  later(): Promise<void> {
    return this.#step(async () => {
      let [added, seen] = [0, 0];
      for await (const item of this.#read({ offset: this.#to || undefined })) {
        if (this.#append(item)) added++;
        if (added === STEP || ++seen === SEARCH.most) return;
      }
      void this.#follow();
    });
  }

  close(): void {
    this.#closing.abort();
    this.#stop();
    clearTimeout(this.#drawing);
  }

  async #step(move: () => Promise<void>): Promise<void> {
    [this.busy, this.error] = [true, undefined];
    this.#draw();
    await move().catch((error) => this.error = error);
    this.busy = false;
    this.#draw();
  }

  /** The latest matches before an offset, how far back they are complete, and the newest seen. */
  async #before(start: number): Promise<{ found: EnvelopeItem[]; from: number; newest: number }> {
    const last = this.#source.test ? SEARCH.page : STEP;
    let [found, from, newest] = [[] as EnvelopeItem[], start, 0];
    for (let seen = 0; from > 0 && found.length < STEP && seen < SEARCH.most; seen += last) {
      const before = from === Infinity ? undefined : from;
      const page = await Array.fromAsync(this.#read({ last, before }));
      newest ||= page.at(-1)?.offset ?? 0;
      found = [...this.#matches(page, [...found, ...this.items]), ...found];
      from = page.length < last ? 0 : page[0].offset;
    }
    if (found.length <= STEP) return { found, from, newest };
    return { found: found.slice(-STEP), from: found.at(-STEP)!.offset, newest };
  }

  async #follow(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    const { signal } = this.#following = new AbortController();
    const { workspace, subject } = this.#source;
    this.live = true;
    try {
      const query = { workspace, subject, offset: this.#to || undefined, signal };
      for await (const item of follow(this.#connection, query)) {
        // A `core` event is never stored, so it has no place in the window.
        if (item.offset === undefined) continue;
        if (!this.atEnd && this.items.length >= HELD) this.#stop();
        else if (!this.#append(item as EnvelopeItem)) continue;
        this.#drawSoon();
      }
    } catch (error) {
      [this.live, this.error] = [false, error as Error];
      this.#draw();
    }
  }

  /** Returns whether the event belongs in the window. */
  #append(item: EnvelopeItem): boolean {
    this.#to = item.offset;
    if (this.#matches([item], this.items).length === 0) return false;
    if (this.items.push(item) > HELD) this.from = this.items.shift()!.offset + 1;
    return true;
  }

  /** A request and its replies match together, if any of them does. */
  #matches(items: EnvelopeItem[], matched: EnvelopeItem[]): EnvelopeItem[] {
    const { test } = this.#source;
    if (!test) return items;
    const keys = new Set([...matched, ...items.filter(test)].map(entryKey));
    return items.filter((item) => keys.has(entryKey(item)));
  }

  #read(options: ReadOptions): AsyncGenerator<EnvelopeItem, void> {
    const { workspace, subject } = this.#source;
    return read(this.#connection, { ...options, workspace, subject, signal: this.#closing.signal });
  }

  #stop(): void {
    this.#following.abort();
    this.live = false;
  }

  #drawSoon(): void {
    this.#drawing ??= setTimeout(() => {
      this.#drawing = undefined;
      this.#draw();
    }, DRAW_MS);
  }
}
