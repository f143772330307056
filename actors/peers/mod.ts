/**
 * The other brokers on one store. They share all state through it, so they need only tell each
 * other when to look, and pass on `core` events.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Channel } from "../../store/database.ts";
import type { Broker, Extension } from "../broker.ts";
import { type CoreEvent, MAX_RELAYED_BYTES, type Span } from "../feed.ts";
import { Lookout } from "./lookout.ts";

/** After a bulletin, news gathers for this long. So a busy broker sends few, and an idle one at once. */
const GATHER_MS = 10;

/** Past this many interests, it is cheaper to wake all of a tenant's readers than to name them. */
const MAX_INTERESTS = 4096;

/** What has happened in one tenant since the last bulletin. */
interface Report {
  /** `null` for all of them. */
  interests: Set<string> | null;
  spans: Span[];
  events: CoreEvent[];
}

/** What one broker sends to the others, as JSON. */
interface Bulletin {
  from: string;
  reports: (Omit<Report, "interests"> & { tenant: string; interests?: string[] })[];
}

/** Joins a broker's feed to the feeds of the others. */
export async function joinPeers(broker: Broker, channel: Channel): Promise<Extension> {
  const peers = new Peers(broker, channel);
  broker.feed.outlet = peers;
  await channel.listen((message) => peers.receive(message)).catch((error) =>
    broker.log.warn("The store refused LISTEN, so live readers will rely on polling", { error })
  );
  return { close: () => peers.close() };
}

class Peers {
  readonly #broker: Broker;
  readonly #channel: Channel;
  readonly #lookout: Lookout;
  readonly #id = crypto.randomUUID();
  readonly #unsent = new Map<string, Report>();
  #unsentBytes = 0;
  #sending?: Promise<void>;

  constructor(broker: Broker, channel: Channel) {
    this.#broker = broker;
    this.#channel = channel;
    this.#lookout = new Lookout(broker);
  }

  announce(tenant: string, interests?: Iterable<string>, span?: Span): void {
    const touched = interests && [...interests];
    const grew = span && span[1] > span[0];
    if (touched?.length === 0 && !grew) return;
    const report = this.#reportOn(tenant);
    for (const interest of touched ?? []) report.interests?.add(interest);
    if (!touched || report.interests?.size! > MAX_INTERESTS) report.interests = null;
    if (!grew) return;
    report.spans.push(span);
    this.#lookout.heard(tenant, span);
  }

  relay(tenant: string, event: CoreEvent): void {
    this.#unsentBytes += event.text.length;
    if (this.#unsentBytes <= MAX_RELAYED_BYTES) this.#reportOn(tenant).events.push(event);
  }

  receive(message: string): void {
    const { feed, log } = this.#broker;
    try {
      const { from, reports }: Bulletin = JSON.parse(message);
      if (from === this.#id) return;
      for (const { tenant, interests, spans, events } of reports) {
        feed.announceHere(tenant, interests);
        for (const span of spans) this.#lookout.heard(tenant, span);
        for (const event of events) feed.relayHere(tenant, event);
      }
    } catch {
      log.warn("A notification from the store was not understood, and was passed over");
    }
  }

  async close(): Promise<void> {
    this.#broker.feed.outlet = undefined;
    await this.#sending;
  }

  #reportOn(tenant: string): Report {
    this.#sending ??= this.#send();
    return this.#unsent.getOrInsertComputed(
      tenant,
      () => ({ interests: new Set(), spans: [], events: [] }),
    );
  }

  async #send(): Promise<void> {
    // The caller has yet to fill in its report.
    await undefined;
    while (this.#unsent.size > 0) {
      const reports = Array.from(this.#unsent, ([tenant, report]) => (
        { ...report, tenant, interests: report.interests?.values().toArray() }
      ));
      this.#unsent.clear();
      this.#unsentBytes = 0;
      const bulletin: Bulletin = { from: this.#id, reports };
      // The others' lookouts make up for a lost one.
      await this.#channel.send(JSON.stringify(bulletin)).catch(() => {});
      await sleep(GATHER_MS);
    }
    this.#sending = undefined;
  }
}
