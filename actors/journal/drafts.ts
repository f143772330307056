import { LRUCache } from "lru-cache";
import { type Head, readHead } from "../../store/head.ts";
import type { Broker } from "../broker.ts";
import { Draft } from "./draft.ts";

/** One draft's hold on a tenant's lock, and the time after it. Its head is set only while certain. */
interface Tenure {
  head?: Head;
}

/**
 * Opens and commits drafts. No tenant's log changes in any other way, so on a store that no other
 * broker shares, the head that one draft leaves stands until the next.
 */
export class Drafts {
  readonly #broker: Broker;
  readonly #latest = new LRUCache<string, Tenure>({ max: 10_000 });

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  /** Where a tenant's log now ends. The caller must not change it. */
  async headOf(tenant: string): Promise<Head> {
    return this.#latest.get(tenant)?.head ?? await readHead(this.#broker.database, tenant);
  }

  /**
   * Commits a draft of the journal's.
   *
   * @param fill Is also given the last such draft's own head, if certainly nothing has come since.
   */
  async commit(tenant: string, fill: (draft: Draft, last?: Head) => Promise<void>): Promise<Draft> {
    const tenure: Tenure = {};
    const draft = await this.#transact(tenant, Draft, tenure, async (draft, last) => {
      tenure.head = last;
      await fill(draft, last);
      // Until the commit is answered, only the store knows whether it has happened.
      if (draft.head.offset !== draft.base) tenure.head = undefined;
    });
    if (!this.#broker.database.channel) tenure.head = draft.head;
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
    await this.#transact(tenant, Kind, {}, async (draft) => void (result = await fill(draft)));
    return result;
  }

  async #transact(
    tenant: string,
    Kind: typeof Draft,
    tenure: Tenure,
    fill: (draft: Draft, last?: Head) => Promise<void>,
  ): Promise<Draft> {
    const { database, feed, clock } = this.#broker;
    let filled: Draft | undefined;
    try {
      await database.transact(`tenant ${tenant}`, async (reader) => {
        const last = this.#latest.get(tenant)?.head;
        this.#latest.set(tenant, tenure);
        const head = last ? { ...last } : await readHead(reader, tenant);
        const draft = new Kind(reader, tenant, head, clock());
        await fill(draft, last);
        filled = draft;
        return draft.changes().toArray();
      });
      return filled!;
    } catch (error) {
      tenure.head = undefined;
      throw error;
    } finally {
      // A commit that reports a failure may have happened all the same, so readers look either way.
      if (filled) feed.announce(tenant, filled.touched, [filled.base, filled.head.offset]);
    }
  }
}
