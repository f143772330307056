// One random history: rounds of writes, and between them reads, jumps of the clock and upheavals.
import assert from "node:assert/strict";
import { Random } from "../faults/campaign.ts";
import { statusOf } from "../replication/support.ts";
import { Api } from "../support/api.ts";
import { Cluster } from "./cluster.ts";
import { Log } from "./log.ts";
import type { Sabotage } from "./meddler.ts";
import { Model, RETENTION_MS, THREADS } from "./model.ts";
import { ACK_WAIT_MS, Readers } from "./readers.ts";
import { playRound } from "./round.ts";
import { CAPABILITIES, CONSUMER, type Holder, Writes } from "./writes.ts";

const ROUNDS = 200;

/** Adds to `tally` how often each thing happened. */
export async function simulate(seed: number, tally: Map<string, number>, sabotage?: Sabotage) {
  await using cluster = new Cluster();
  await cluster.start(sabotage);
  await using simulation = new Simulation(new Random(seed), cluster, tally);
  await simulation.start();
  for (let round = 0; round < ROUNDS; round++) {
    await playRound(simulation).then(() => simulation.interlude()).catch((cause) => {
      throw new Error(`SEED=${seed} leaves the model in round ${round}: ${cause.message}`, {
        cause,
      });
    });
  }
  await cluster.verify();
}

export class Simulation {
  readonly log = new Log();
  readonly root: Holder;
  readonly model: Model;
  readonly writes: Writes;
  readonly readers: Readers;

  constructor(
    readonly random: Random,
    readonly cluster: Cluster,
    readonly tally: Map<string, number>,
  ) {
    const api = new Api(cluster.leader.url, cluster.leader.root.signer);
    const unlimited = { expiresAt: Infinity, maxBytes: Infinity };
    this.root = { api, capabilities: CAPABILITIES, threads: THREADS, ...unlimited };
    this.model = new Model(this.root);
    this.writes = new Writes(random, this.model, this.root);
    this.readers = new Readers(this.model);
  }

  /** The time by which records are judged. It never goes back. */
  get now(): number {
    return Math.max(this.cluster.clock, this.log.time);
  }

  count(what: string) {
    this.tally.set(what, (this.tally.get(what) ?? 0) + 1);
  }

  async start() {
    const { api } = this.root;
    const patience = { ack_wait_ms: ACK_WAIT_MS, max_deliveries: 1e6 };
    await api.ok("PUT", CONSUMER, { subject: api.subject("thread.>"), ...patience });
    await this.log.readOn(api);
  }

  async interlude() {
    const { cluster, random, readers, writes, root: { api } } = this;
    const oneIn = (count: number) => random.below(count) === 0;
    await this.#quiesce();
    await readers.live(api);
    await this.#syncSomeTopic(api);
    if (oneIn(2)) writes.delivered.push(...await readers.pull(api, random, this.now));
    if (oneIn(3)) cluster.clock += random.below(20_000) - 5000;
    const upheavals = {
      "retention": [8, () => this.#collect()],
      "leader restarted": [40, () => cluster.restartLeader()],
      "follower cut": [40, () => cluster.restartFollower()],
      "follower compared": [25, () => this.#compareFollower()],
      "follower promoted": [70, () => this.#failOver()],
      "export restored": [100, () => cluster.verify()],
    } as const;
    for (const [name, [rarity, happen]] of Object.entries(upheavals)) {
      if (!oneIn(rarity)) continue;
      await readers.hangUp();
      await happen();
      await this.#quiesce();
      this.count(name);
    }
  }

  async #quiesce() {
    await this.cluster.leader.service.broker.auditor.flush();
    assert.deepEqual(await this.log.readOn(this.root.api), [], "nothing is written unasked");
  }

  async #syncSomeTopic(api: Api) {
    const [first, ...known] = [1, 2, 3].map(() => this.random.pick(this.writes.commits));
    if (!first) return;
    await this.readers.topic(api, first.topic, known.filter(({ topic }) => topic === first.topic));
  }

  /** The model does not say how far the horizon must move, but only what it may not pass. */
  async #collect() {
    const { cluster, model, log } = this;
    const horizon = await cluster.collect(cluster.leader);
    await this.#quiesce();
    for (const write of model.stored(model.horizon)) {
      const offset = model.offsets.get(write);
      if (offset > horizon) break;
      assert.ok(model.acknowledged.has(offset), "retention spares unacknowledged work");
      assert.ok(write.occurredAt < cluster.clock - RETENTION_MS, "retention spares what is young");
      assert.ok(write.occurredAt < log.releasedBefore, "what is removed cannot come again");
      this.count("envelope removed");
    }
    [model.horizon, model.releasedBefore] = [horizon, log.releasedBefore];
  }

  async #compareFollower() {
    const { cluster, readers } = this;
    await cluster.settle();
    const horizon = await cluster.collect(cluster.follower);
    await readers.all(cluster.follower.root, horizon);
    await this.#syncSomeTopic(cluster.follower.root);
  }

  /** The history goes on from the follower's copy, so all that it holds is put to the test. */
  async #failOver() {
    const { cluster, writes } = this;
    await cluster.failOver();
    for (const { api } of writes.keys) api.url = cluster.leader.url;
    await this.log.readOn(this.root.api);
    this.model.horizon = (await statusOf(cluster.leader)).horizon;
    // Leases lie outside the log.
    this.readers.leases.clear();
    writes.delivered.length = 0;
  }

  [Symbol.asyncDispose]() {
    return this.readers.hangUp();
  }
}
