import type { StoreChange, TopicStore } from "./storage.ts";

/**
 * Writes changes in order, and all that wait as one transaction. After a failure it writes nothing
 * more, for a later commit may have the lost one as its parent.
 */
export class StoreQueue {
  readonly #store: TopicStore | undefined;
  #next: StoreChange | undefined;
  #written = Promise.resolve();

  /** With no store, nothing is kept. */
  constructor(store: TopicStore | undefined) {
    this.#store = store;
  }

  /** Resolves once the change, and every earlier one, is durable. */
  write({ add = [], sent = [], forget = [] }: Partial<StoreChange>): Promise<void> {
    const store = this.#store;
    if (!store) return this.#written;
    if (!this.#next) {
      const change = this.#next = { add: [], sent: [], forget: [] };
      this.#written = this.#written.then(() => {
        this.#next = undefined;
        return store.write(change);
      });
    }
    for (const event of add) this.#next.add.push(event);
    for (const id of sent) this.#next.sent.push(id);
    for (const id of forget) this.#next.forget.push(id);
    return this.#written;
  }

  async close(): Promise<void> {
    await this.#written.catch(() => {});
    this.#store?.close();
  }
}
