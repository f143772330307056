/** The bridge to NATS JetStream: accepted envelopes go out, and requests to publish come in. */
import { setTimeout as sleep } from "node:timers/promises";
import { headers, type NatsConnection } from "@nats-io/transport-node";
import { Refusal } from "../../protocol/errors.ts";
import type { Broker, Extension } from "../broker.ts";
import type { Entry } from "../verifier/entry.ts";
import { Complaints } from "./complaints.ts";
import { Hold, survey } from "./hold.ts";
import { Inward } from "./inward.ts";
import { Link } from "./link.ts";
import type { BridgeOptions } from "./options.ts";
import { PayloadLimit } from "./payload_limit.ts";
import { Pump } from "./pump.ts";
import type { Context } from "./sender.ts";

export type { BridgeOptions };

/** How often to look for tenants whose work no instance holds, and how many to take up each time. */
const SURVEY_MS = 1000;
const TAKEN_AT_ONCE = 64;

const ANY_NEW_TENANT = "";

/** How long starting and stopping wait for a NATS that does not answer. */
const PATIENCE_MS = 1500;

/**
 * Starts the bridge. If NATS is not there, it starts all the same, and goes on trying.
 *
 * @throws {Error} If NATS refuses the credentials.
 */
export async function openBridge(broker: Broker, options: BridgeOptions): Promise<Extension> {
  const bridge = new Bridge(broker, options, await PayloadLimit.open(broker.database));
  try {
    await bridge.start();
    return bridge;
  } catch (error) {
    await bridge.close();
    throw error;
  }
}

class Bridge implements Extension {
  readonly #context: Context;
  readonly #link: Link;
  readonly #limit: PayloadLimit;
  readonly #pumps = new Map<string, Promise<void>>();
  readonly #stop = new AbortController();
  #collisions = new Set<string>();
  #leading = false;
  #inward?: Inward;
  #surveying?: Promise<void>;

  constructor(broker: Broker, options: BridgeOptions, limit: PayloadLimit) {
    const complaints = new Complaints(broker.log);
    const stopping = AbortSignal.any([broker.stopping, this.#stop.signal]);
    this.#context = { broker, options, complaints, stopping };
    this.#limit = limit;
    this.#link = new Link(options, complaints, (connection) => this.#connected(connection));
  }

  async start(): Promise<void> {
    await patiently(this.#link.open());
    // A request that is sent once the broker has started must find it in the queue group.
    if (this.#link.connection) await patiently(this.#link.connection.flush().catch(() => {}));
    await this.#survey();
    this.#surveying = this.#keepSurveying();
  }

  screen({ value: { tenant, workspace, keyId }, body }: Entry<"envelope">): Refusal | undefined {
    // An idle tenant's pump is then ready by the time that this envelope is in the log.
    this.#wake(tenant);
    // The audit trail is kept, whatever becomes of it in NATS.
    if (keyId === this.#context.broker.node.keyId) return undefined;
    if (!this.#collisions.has(`${tenant} ${workspace}`)) return this.#limit.screen(body.length);
    return new Refusal(
      "event_conflict",
      `The names of the NATS streams for the workspace ${workspace} are taken by another tenant; ` +
        "use another workspace_id.",
    );
  }

  relay({ value: { subject, eventId }, body }: Entry<"envelope">): void {
    const about = headers();
    about.set("Nats-Msg-Id", eventId);
    try {
      this.#link.connection?.publish(subject, body, { headers: about });
    } catch (error) {
      this.#context.complaints.warn(`A core event missed NATS: ${(error as Error).message}`);
    }
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await patiently(Promise.all([this.#inward?.close(), ...this.#pumps.values()]));
    await patiently(this.#link.close());
    await Promise.all([this.#surveying, ...this.#pumps.values()]);
  }

  #connected(connection: NatsConnection): void {
    const { broker, complaints } = this.#context;
    complaints.forget();
    broker.log.info("Connected to NATS.", { server: connection.getServer() });
    this.#limit.learn(connection.info!.max_payload);
    this.#inward = undefined;
    this.#serve();
  }

  /** A follower stays out of the queue group, since it would refuse its share of the requests. */
  #serve(): void {
    const { connection } = this.#link;
    const { broker, stopping } = this.#context;
    this.#leading ||= broker.leads(ANY_NEW_TENANT) || this.#pumps.size > 0;
    if (!connection || connection.isClosed() || stopping.aborted || !this.#leading) return;
    this.#inward ??= new Inward(this.#context, connection);
  }

  async #keepSurveying(): Promise<void> {
    const { stopping: signal } = this.#context;
    while (await sleep(SURVEY_MS, true, { signal }).catch(() => false)) {
      await this.#survey().catch((error) => this.#failed(error));
    }
  }

  async #survey(): Promise<void> {
    const { unheld, collisions } = await survey(this.#context.broker);
    this.#collisions = collisions;
    const waiting = unheld.filter((tenant) => !this.#pumps.has(tenant));
    for (const tenant of waiting.slice(0, TAKEN_AT_ONCE)) this.#wake(tenant);
    this.#serve();
    await this.#limit.save();
  }

  #wake(tenant: string): void {
    const { connection } = this.#link;
    const { broker, stopping } = this.#context;
    if (this.#pumps.has(tenant) || !connection || stopping.aborted || !broker.leads(tenant)) return;
    this.#pumps.set(
      tenant,
      this.#pump(connection, tenant).finally(() => this.#pumps.delete(tenant)),
    );
  }

  async #pump(connection: NatsConnection, tenant: string): Promise<void> {
    const { broker, stopping: signal } = this.#context;
    try {
      const hold = await Hold.take(broker, tenant);
      if (hold) return await new Pump(this.#context, connection, tenant, hold).run();
    } catch (error) {
      this.#failed(error);
    }
    // Otherwise every envelope would ask the store again.
    await sleep(SURVEY_MS / 2, undefined, { signal }).catch(() => {});
  }

  #failed(error: unknown): void {
    const { broker, complaints } = this.#context;
    if (error instanceof Refusal) complaints.warn(`The bridge to NATS waits: ${error.message}`);
    else broker.log.error("The bridge to NATS crashed, and will start again", { error });
  }
}

/** Waits for a promise, but not for long. */
async function patiently(promise: Promise<unknown>): Promise<void> {
  const late = Promise.withResolvers<void>();
  const timer = setTimeout(late.resolve, PATIENCE_MS);
  await Promise.race([promise, late.promise]).finally(() => clearTimeout(timer));
}
