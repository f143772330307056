import { Refusal } from "../../protocol/errors.ts";
import { followers } from "../../store/tables.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { INTEREST } from "../feed.ts";

/** How long a write or a read waits for followers. */
const PATIENCE_MS = 5000;

/** How much of each log enough followers have stored. Nothing beyond that is acknowledged or shown. */
export class Watermark {
  readonly #broker: Broker;
  /** How many followers must have stored a record. */
  readonly needed: number;
  readonly #inherited = new Map<string, number>();

  constructor(broker: Broker, minFollowers: number) {
    this.#broker = broker;
    this.needed = minFollowers;
  }

  /** The highest offset that may be shown; `Infinity` if no follower is needed. */
  async of(tenant: string): Promise<number> {
    const { database, roles } = this.#broker;
    // A follower is given the setting only for the day that it is promoted.
    if (roles.stateOf(tenant) === "following") return this.#inherited.get(tenant) ?? Infinity;
    if (this.needed === 0) return Infinity;
    const [last] = await new View(database, tenant).rows(followers)
      .select(`ORDER BY "offset" DESC LIMIT 1 OFFSET ?`, [this.needed - 1]);
    // What a promotion took over stays on show.
    return Math.max(last?.offset ?? 0, (await roles.forks(tenant)).at(-1) ?? 0);
  }

  /** The highest offset that a follower of this broker may show. One follower is itself enough. */
  async forFollowers(tenant: string): Promise<number> {
    return this.needed === 1 && this.#broker.leads(tenant) ? Infinity : await this.of(tenant);
  }

  /** On a follower: takes its leader's word on how much may be shown. */
  inherit(tenant: string, offset: number): void {
    if (offset === (this.#inherited.get(tenant) ?? Infinity)) return;
    this.#inherited.set(tenant, offset);
    this.#broker.feed.announceHere(tenant);
  }

  /** @throws {Refusal} `unavailable` if the followers do not store this offset in time. */
  async reach(tenant: string, offset: number): Promise<void> {
    if (this.needed === 0 && !this.#inherited.has(tenant)) return;
    const { feed, stopping } = this.#broker;
    using watch = feed.watch(tenant, [INTEREST.log]);
    const deadline = performance.now() + PATIENCE_MS;
    while (await this.of(tenant) < offset) {
      if (performance.now() >= deadline || stopping.aborted) {
        throw new Refusal(
          "unavailable",
          `Too few followers have stored offset ${offset}; try again.`,
        );
      }
      await watch.next(deadline - performance.now(), stopping);
    }
  }

  /** Takes a follower's word that it has stored the log up to an offset. */
  async acknowledge(tenant: string, keyId: string, offset: number): Promise<void> {
    const { database, feed } = this.#broker;
    const advances = async (view: View) =>
      offset > ((await view.rows(followers).get(keyId))?.offset ?? 0);
    if (!await advances(new View(database, tenant))) return;
    await database.transact(`follower ${tenant} ${keyId}`, async (reader) => {
      const view = new View(reader, tenant);
      if (await advances(view)) view.rows(followers).put({ key_id: keyId, offset });
      return view.changes().toArray();
    });
    if (this.needed > 0) feed.announce(tenant);
  }
}
