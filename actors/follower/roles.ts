import { Refusal } from "../../protocol/errors.ts";
import { type CopyState, eraseTenant, readCopies, writeCopy } from "../../store/copies.ts";
import { readHead } from "../../store/head.ts";
import type { Broker } from "../broker.ts";

/** Which logs a broker leads. The store remembers, so that a dropped flag makes no second leader. */
export class Roles {
  readonly #broker: Broker;
  /** While set, the broker leads only the logs that it was promoted for. */
  #passive: boolean;
  readonly #promoted = new Set<string>();
  #copies = new Map<string, CopyState>();
  readonly #forks = new Map<string, number[]>();

  constructor(broker: Broker, passive: boolean) {
    this.#broker = broker;
    this.#passive = passive;
  }

  async load(): Promise<void> {
    this.#copies = await readCopies(this.#broker.database);
  }

  leads(tenant: string): boolean {
    return !this.#copies.has(tenant) && (!this.#passive || this.#promoted.has(tenant));
  }

  stateOf(tenant: string): CopyState | undefined {
    return this.#copies.get(tenant);
  }

  /** @throws {Refusal} `unavailable` while the log is being built. */
  requireWhole(tenant: string): void {
    if (this.#copies.get(tenant) !== "loading") return;
    throw new Refusal("unavailable", "This broker's copy of the log is not whole yet; try again.");
  }

  /**
   * The last offset of each finished epoch of a log that this broker leads.
   *
   * @param seen An epoch that a caller has seen, which another broker on the store may have begun.
   */
  async forks(tenant: string, seen = 0): Promise<number[]> {
    const known = this.#forks.get(tenant);
    if (known && !(seen > known.length + 1)) return known;
    const { forks } = await readHead(this.#broker.database, tenant);
    // A promotion may have finished during the read.
    const latest = this.#forks.get(tenant);
    if (!latest || latest.length < forks.length) this.#forks.set(tenant, forks);
    return this.#forks.get(tenant)!;
  }

  /** Records what kind of copy a log is, or with no state that it is the store's own. */
  async become(tenant: string, state?: CopyState): Promise<void> {
    if (this.#copies.get(tenant) === state) return;
    await this.#broker.drafts.exclusively(
      tenant,
      (draft) => draft.execute(writeCopy(tenant, state)),
    );
    if (state) this.#copies.set(tenant, state);
    else this.#copies.delete(tenant);
  }

  /** Empties a log, so that it can be built afresh. It is then `loading`. */
  async erase(tenant: string): Promise<void> {
    await this.#broker.drafts.exclusively(tenant, (draft) => {
      // A promotion may have been waiting for the lock too.
      if (this.leads(tenant)) throw new Refusal("bad_request", "This broker leads the log.");
      this.#copies.set(tenant, "loading");
      for (const statement of eraseTenant(tenant)) draft.execute(statement);
      draft.execute(writeCopy(tenant, "loading"));
    });
    this.#forks.delete(tenant);
    this.#broker.forgetCaches();
    this.#broker.feed.announce(tenant);
  }

  /** Takes note of a promotion that has been committed. */
  promoted(tenant: string, forks: number[], stillFollowing: boolean): void {
    this.#copies.delete(tenant);
    this.#promoted.add(tenant);
    this.#forks.set(tenant, forks);
    this.#passive &&= stillFollowing;
  }
}
