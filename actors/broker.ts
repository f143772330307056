import { builtInRegistry } from "../protocol/envelope/built_in.ts";
import type { Registry } from "../protocol/envelope/registry.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Credential } from "../protocol/keys/credential.ts";
import { Signer } from "../protocol/keys/signer.ts";
import { unsignedRecord } from "../protocol/log/bodies.ts";
import type { Database } from "../store/database.ts";
import { epochOf, type Head } from "../store/head.ts";
import { Authenticator } from "./authenticator.ts";
import { Auditor } from "./conductor/auditor.ts";
import { Conductor, type ConductorMessage } from "./conductor/mod.ts";
import { type GivenRoot, Trust } from "./conductor/trust.ts";
import { Consumer, type ConsumerMessage } from "./consumer/mod.ts";
import type { Actor, Message } from "./core/actor.ts";
import { Supervisor } from "./core/supervisor.ts";
import { Feed } from "./feed.ts";
import { Follower, rootOf } from "./follower/mod.ts";
import { Roles } from "./follower/roles.ts";
import { Upstream } from "./follower/upstream.ts";
import { Drafts } from "./journal/drafts.ts";
import { Journal, type JournalMessage } from "./journal/mod.ts";
import { Neighbours } from "./journal/neighbours.ts";
import { Watermark } from "./journal/watermark.ts";
import type { Logger } from "./logger.ts";
import { NodeKey } from "./node_key.ts";
import { joinPeers } from "./peers/mod.ts";
import { type Page, recentPages } from "./reader/page.ts";
import { ReadAhead } from "./reader/read_ahead.ts";
import { Registries } from "./registries.ts";
import { Retention } from "./retention/mod.ts";
import { Topic, type TopicMessage } from "./topic/mod.ts";
import type { Entry } from "./verifier/entry.ts";
import { VerifierPool } from "./verifier/pool.ts";

/** How a broker behaves, whatever it is stored in and served by. */
export interface BrokerOptions {
  /** Keys to trust as roots. Each is recorded in its tenant's log, which it creates if need be. */
  roots?: readonly GivenRoot[];
  /** A public key that may create tenants, and replicate them all. */
  operator?: string;
  /** The event types. By default, those of ObserverLoop 1.3. */
  registry?: Registry;
  /** Acknowledge and show only what this many followers have stored. */
  minFollowers?: number;
  /** Be a read-only follower of the credential's tenant; with the operator's, of every tenant. */
  follow?: { url: string; credential: Credential };
  /** The folder in which a follower sets aside what a promotion abandoned. */
  data?: string;
  /** Lead no log and record no root: for a store that is being verified, restored or promoted. */
  passive?: boolean;
  /** Remove what is older than this and no longer matters. By default, nothing is ever removed. */
  retentionMs?: number;
  /** How many threads check signatures. By default, one for each core, up to eight. */
  verifiers?: number;
  log?: Logger;
  /** Milliseconds since 1970. */
  clock?: () => number;
}

/** A part that only some brokers run, such as the bridge to NATS. */
export interface Extension {
  /** Local policy on new envelopes. A replay never asks it. */
  screen?(entry: Entry<"envelope">): Refusal | undefined;
  /** Is told of each accepted envelope of a `core` type, which the log does not keep. */
  relay?(entry: Entry<"envelope">): void;
  close(): Promise<void>;
}

/** The actors over one store, and the services that they share. */
export class Broker implements AsyncDisposable {
  readonly database: Database;
  readonly node: NodeKey;
  readonly trust: Trust;
  readonly registries: Registries;
  readonly log: Logger;
  readonly clock: () => number;
  readonly folder: string;

  readonly verifiers: VerifierPool;
  readonly journals: Supervisor<JournalMessage>;
  conductors!: Supervisor<ConductorMessage>;
  topics!: Supervisor<TopicMessage>;
  readonly consumers: Supervisor<ConsumerMessage>;

  readonly drafts: Drafts = new Drafts(this);
  readonly feed: Feed = new Feed();
  readonly tokens: Authenticator = new Authenticator(this);
  readonly auditor: Auditor = new Auditor(this);
  readonly neighbours: Neighbours = new Neighbours();
  readonly pages: ReturnType<typeof recentPages> = recentPages();
  readonly earlyPages: ReadAhead<Page> = new ReadAhead();
  readonly watermark: Watermark;
  readonly roles: Roles;
  follower?: Follower;
  retention?: Retention;
  /** Closed with the broker, before its actors stop. */
  readonly extensions: Extension[] = [];
  readonly #stop = new AbortController();

  private constructor(database: Database, node: NodeKey, options: BrokerOptions) {
    this.database = database;
    this.node = node;
    this.folder = options.data ?? "./countersign-data";
    const ownRoot = options.follow ? rootOf(options.follow.credential) : [];
    this.trust = new Trust([...options.roots ?? [], ...ownRoot], options.operator);
    this.registries = new Registries(options.registry ?? builtInRegistry);
    this.log = options.log ?? console;
    this.clock = options.clock ?? Date.now;
    this.roles = new Roles(this, !!(options.follow || options.passive));
    this.watermark = new Watermark(this, options.minFollowers ?? 0);
    this.verifiers = new VerifierPool(
      options.verifiers ?? Math.min(navigator.hardwareConcurrency, 8),
      () => this.neighbours.flooded,
    );
    this.journals = this.#supervise("journal", (tenant) => new Journal(this, tenant));
    this.forgetCaches();
    this.consumers = this.#supervise("consumer", (name) => new Consumer(this, name));
  }

  /** Starts a broker, which from then on owns the database. */
  static async open(database: Database, options: BrokerOptions = {}): Promise<Broker> {
    let broker: Broker | undefined;
    try {
      broker = new Broker(database, await NodeKey.open(database), options);
      await broker.roles.load();
      if (database.channel) broker.extensions.push(await joinPeers(broker, database.channel));
      await broker.#recordRoots();
      await broker.#startUpkeep(options);
      return broker;
    } catch (error) {
      await (broker ?? database).close();
      throw error;
    }
  }

  /** Aborted once the broker has begun to stop. */
  get stopping(): AbortSignal {
    return this.#stop.signal;
  }

  /** Whether this broker may write to a tenant's log. */
  leads(tenant: string): boolean {
    return this.roles.leads(tenant);
  }

  /** @throws {Refusal} `not_leader` unless {@linkcode leads}. */
  requireLeader(tenant: string): void {
    if (this.leads(tenant)) return;
    const leader = this.follower?.url;
    if (leader) {
      throw new Refusal("not_leader", `This broker is a follower; write to ${leader}.`, { leader });
    }
    throw new Refusal(
      "not_leader",
      `This broker does not lead ${tenant}. Write to the one that does, or promote this one.`,
    );
  }

  /** @throws {Refusal} `not_leader` if the caller has seen a later epoch than this log has. */
  requireEpoch(tenant: string, head: Pick<Head, "forks">, seen: number): void {
    if (!(seen > epochOf(head))) return;
    throw new Refusal(
      "not_leader",
      `This broker has not reached epoch ${seen} of ${tenant}; use another.`,
    );
  }

  /**
   * The epoch in which this broker leads a log.
   *
   * @throws {Refusal} `not_leader` if it does not, or if the caller has seen a later one.
   */
  async fence(tenant: string, seen: number): Promise<number> {
    this.requireLeader(tenant);
    const head = { forks: await this.roles.forks(tenant, seen) };
    this.requireEpoch(tenant, head, seen);
    return epochOf(head);
  }

  /** Replaces the actors that remember things by offset, for when a log has been cut back. */
  forgetCaches(): void {
    this.earlyPages.clear();
    for (const supervisor of [this.conductors, this.topics]) supervisor?.stop();
    this.conductors = this.#supervise("conductor", () => new Conductor(this));
    this.topics = this.#supervise("topic", (name) => new Topic(name));
  }

  /** Ends live streams and refuses new reads. Writes that are under way go on. */
  drain(): void {
    this.#stop.abort();
    this.feed.announceAll();
  }

  /** Finishes what was accepted, then closes the store. */
  async close(): Promise<void> {
    this.drain();
    await Promise.all(this.extensions.map((extension) => extension.close()));
    await this.consumers.stop();
    await this.auditor.flush();
    // The journals go first, since they ask the others.
    await this.journals.stop();
    await Promise.all([this.conductors.stop(), this.topics.stop()]);
    this.verifiers.stop();
    this.earlyPages.clear();
    await this.database.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #recordRoots(): Promise<void> {
    await Promise.all(
      this.trust.roots.filter((root) => this.leads(root.tenant_id)).map(async (root) => {
        const writes = [[unsignedRecord("given_root", root)]];
        const [verdict] = await this.journals.ask(root.tenant_id, { type: "append", writes });
        if (verdict instanceof Refusal) {
          this.log.warn(`A root was not added: ${verdict.message}`, root);
        }
      }),
    );
  }

  async #startUpkeep({ follow, retentionMs }: BrokerOptions): Promise<void> {
    if (follow) {
      const upstream = new Upstream(follow.url, await Signer.from(follow.credential));
      this.extensions.push(this.follower = new Follower(this, upstream));
    }
    if (retentionMs) this.extensions.push(this.retention = new Retention(this, retentionMs));
  }

  #supervise<M extends Message>(kind: string, start: (name: string) => Actor<M>): Supervisor<M> {
    const onCrash = (name: string, error: unknown) =>
      this.log.error(`A ${kind} crashed`, { name, error });
    return new Supervisor({ start, onCrash });
  }
}
