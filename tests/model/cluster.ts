// A leader and a follower on one simulated clock, and the things that an operator does to them.
import assert from "node:assert/strict";
import {
  exportOf,
  inStep,
  openChecker,
  promote,
  replicator,
  startFollower,
  startLeader,
  statusOf,
  trustOf,
} from "../replication/support.ts";
import { Meddler, type Sabotage } from "./meddler.ts";
import { RETENTION_MS } from "./model.ts";

type Node = Awaited<ReturnType<typeof startLeader>>;

export class Cluster {
  /** Tokens are dated by the real clock, so this one must stay within their hour. */
  clock = Date.now() + 60_000;
  leader: Node;
  follower: Node;
  meddler: Meddler;
  readonly #options = { clock: () => this.clock, retentionMs: RETENTION_MS };
  readonly #collectors = new WeakMap<Node, () => Promise<void>>();
  #sabotage?: Sabotage;
  #trust;
  #credential;

  async start(sabotage?: Sabotage) {
    this.#sabotage = sabotage;
    this.leader = this.#tame(await startLeader(this.#options));
    this.#trust = trustOf(this.leader);
    this.#credential = await replicator(this.leader.root);
    this.meddler = new Meddler(this.leader.service.broker, sabotage);
  }

  /** Takes retention off its timer, so that it runs when the seed says. */
  #tame(node: Node): Node {
    const { retention } = node.service.broker;
    this.#collectors.set(node, retention.collect.bind(retention, "acme"));
    retention.collect = () => Promise.resolve();
    return node;
  }

  async restartLeader() {
    await this.leader.restart({ follow: undefined, roots: [] });
    this.meddler = new Meddler(this.#tame(this.leader).service.broker, this.#sabotage);
  }

  /** Cuts the follower off wherever it is, or starts one from nothing. */
  async restartFollower() {
    if (this.follower) await this.follower.restart();
    this.follower ??= await startFollower(this.leader, {
      ...this.#options,
      credential: this.#credential,
    });
    this.#tame(this.follower);
  }

  /** Resolves once the follower holds all that the leader does. */
  async settle() {
    if (!this.follower) await this.restartFollower();
    await inStep(this.leader, this.follower).catch(async (cause) => {
      const { text } = await this.follower.root.call("GET", "status");
      throw new Error(`The follower does not catch up: ${text}`, { cause });
    });
  }

  /** Lets a node remove what it may, and returns its horizon. */
  async collect(node: Node): Promise<number> {
    if (this.follower) await this.settle();
    await this.#collectors.get(node)();
    return (await statusOf(node)).horizon;
  }

  async failOver() {
    await this.settle();
    const promoted = await promote(this.follower.root);
    assert.equal(promoted.status, 201, promoted.text);
    await this.leader[Symbol.asyncDispose]();
    [this.leader, this.follower] = [this.follower, undefined];
    this.meddler = new Meddler(this.leader.service.broker, this.#sabotage);
  }

  /** An export must restore, with every record judged afresh, to the very same chain. */
  async verify() {
    await using checker = await openChecker(this.#trust);
    const { events_hash } = await checker.restore([await exportOf(this.leader.root)]);
    assert.equal(events_hash, (await statusOf(this.leader)).events_hash);
  }

  async [Symbol.asyncDispose]() {
    for (const node of [this.follower, this.leader]) await node?.[Symbol.asyncDispose]();
  }
}
