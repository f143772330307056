/** Reading envelopes: a page, the next page when there is one, or all of them as they come. */
import type { Access } from "../access.ts";
import { parseCursor } from "../reader/cursor.ts";
import { Filter } from "../reader/filter.ts";
import { follow, type Subscription } from "../reader/live.ts";
import { type Page, readAhead, readPage } from "../reader/page.ts";
import { latest } from "../reader/scan.ts";

/** Which envelopes to read. */
export interface EventQuery {
  workspace: string;
  subject?: string;
  /** Where to start: after a cursor, or at the latest so many. */
  offset?: string;
  last?: number;
  /** Read only what lies before this offset. It has no meaning for a live read. */
  before?: number;
  meta?: boolean;
}

/** A reader's place among the envelopes that it asked for. */
export class EventReader implements Subscription<Page> {
  readonly filter: Filter;
  readonly #place: { after: number; upTo: number; meta: boolean };
  /** The cursor that the reader last heard was up to date. */
  #told = -1;

  private constructor(
    filter: Filter,
    after: number,
    { before = Infinity, meta = false }: EventQuery,
  ) {
    this.filter = filter;
    this.#place = { after, upTo: before - 1, meta };
  }

  static async open(access: Access, query: EventQuery): Promise<EventReader> {
    const { workspace, subject, offset, last, before = Infinity } = query;
    access.require("event.read", workspace);
    const filter = Filter.within(access.authority, workspace, subject);
    let after = parseCursor(access, offset);
    if (last !== undefined) {
      const offsets = await latest(access.view, filter, Math.min(before - 1, access.visible), last);
      if (offsets.length > 0) after = Math.max(after, offsets.at(-1)! - 1);
    }
    return new EventReader(filter, after, query);
  }

  get interests(): string[] {
    return this.filter.interests;
  }

  async next(access: Access): Promise<Page> {
    const page = await readPage(access, this.filter, this.#place);
    this.#place.after = page.scanned;
    return page;
  }

  /** Begins the page after the last, for the request that is likely to come for it. */
  readAhead(access: Access): void {
    readAhead(access, this.filter, { ...this.#place });
  }

  /** The next page that has anything in it; or, when the time is up, an empty one. */
  async wait(access: Access, waitMs: number, signal: AbortSignal): Promise<Page> {
    const found = await access.poll(
      this.interests,
      waitMs,
      signal,
      async (renewed, lookAgainIn) => {
        const page = await this.next(renewed);
        if (!page.upToDate) lookAgainIn(0);
        return page.count > 0 ? page : undefined;
      },
    );
    return found ?? await this.next(await access.renew());
  }

  /** Every page from here on. While nothing matches, an empty one now and then moves the cursor. */
  async *stream(access: Access, signal: AbortSignal): AsyncGenerator<Page> {
    for await (const pages of follow(access, [this], signal)) {
      yield pages[0] ?? await this.next(await access.renew());
    }
  }

  async advance(access: Access): Promise<{ items: Page[]; more: boolean }> {
    const page = await this.next(access);
    // Under retention a cursor must be kept fresh, or it would be of no use after a reconnection.
    const perishes = access.broker.retention !== undefined || access.head.released > 0;
    const current = this.#told >= (perishes ? page.scanned : 0);
    const nothingNew = page.count === 0 && page.upToDate && current;
    if (!nothingNew) this.#told = page.upToDate ? page.scanned : -1;
    return { items: nothingNew ? [] : [page], more: !page.upToDate };
  }
}
