import { LRUCache } from "lru-cache";
import { type Head, readHead } from "../../store/head.ts";
import type { Broker } from "../broker.ts";
import { CarryOver } from "./carry_over.ts";
import { Draft } from "./draft.ts";

/** How a tenant was left by the last draft that held its lock, as far as that is known. */
interface Left {
  head?: Head;
  rows?: CarryOver;
}

/**
 * Opens and commits drafts. No tenant's log changes in any other way, so on a store that no other
 * broker shares, what one draft leaves is how the store stands until the next.
 */
export class Drafts {
  readonly #broker: Broker;
  readonly #left = new LRUCache<string, Left>({ max: 2000 });

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  /** Where a tenant's log now ends. The caller must not change it. */
  async headOf(tenant: string): Promise<Head> {
    return this.#left.get(tenant)?.head ?? await readHead(this.#broker.database, tenant);
  }

  /** Commits a draft of the journal's. It starts with the rows that the last one left. */
  async commit(tenant: string, fill: (draft: Draft) => Promise<void>): Promise<Draft> {
    const shared = this.#broker.database.channel !== undefined;
    const { draft, left } = await this.#transact(tenant, Draft, async (draft, earlier) => {
      earlier.rows?.into(draft, earlier.head !== undefined);
      await fill(draft);
    });
    left.rows = new CarryOver(draft);
    if (!shared) left.head = draft.head;
    return draft;
  }

  /**
   * Commits a draft between two of the journal's. It is for work that must see the store exactly as
   * it is, and so cannot share a draft with other writes.
   */
  async exclusively<T>(
    tenant: string,
    fill: (draft: Draft) => T | Promise<T>,
    Kind: typeof Draft = Draft,
  ): Promise<T> {
    let result!: T;
    await this.#transact(tenant, Kind, async (draft, _, left) => {
      left.head = undefined;
      result = await fill(draft);
    });
    return result;
  }

  async #transact(
    tenant: string,
    Kind: typeof Draft,
    fill: (draft: Draft, earlier: Left, left: Left) => Promise<void>,
  ): Promise<{ draft: Draft; left: Left }> {
    const { database, feed, clock } = this.#broker;
    const left: Left = {};
    let filled: Draft | undefined;
    try {
      await database.transact(`tenant ${tenant}`, async (reader) => {
        const earlier = this.#left.get(tenant) ?? {};
        left.head = earlier.head;
        this.#left.set(tenant, left);
        const head = earlier.head ? { ...earlier.head } : await readHead(reader, tenant);
        const draft = new Kind(reader, tenant, head, clock());
        await fill(draft, earlier, left);
        // Until the commit is answered, only the store knows whether it has happened.
        if (head.offset !== draft.base) left.head = undefined;
        return (filled = draft).changes().toArray();
      });
      return { draft: filled!, left };
    } catch (error) {
      left.head = undefined;
      throw error;
    } finally {
      // A commit that reports a failure may have happened all the same, so readers look either way.
      if (filled) feed.announce(tenant, filled.touched, [filled.base, filled.head.offset]);
    }
  }
}
