// Three broker processes, one Postgres and three NATS nodes, with one of each failing under load.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createSite } from "../faults/site.ts";
import { Receipts } from "../faults/traffic.ts";
import type { Api } from "../support/api.ts";
import { readChain } from "../support/chain.ts";
import { createDag, joined } from "../support/dag.ts";
import { startNats } from "../support/nats.ts";
import { needing, startPostgres } from "../support/postgres.ts";

const STREAM = "OL_EVENTS_ops";
const PATIENCE_MS = 120_000;

async function eventually(condition: () => unknown): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !await condition(); await sleep(50)) {
    assert.ok(Date.now() < deadline, `Still not ${condition}`);
  }
}

/** Writers that share two threads and two topics, and turn to the next broker when one fails. */
async function startWriters(brokers: { root: Api }[]) {
  const dags = [await createDag(), await createDag()];
  /** The acknowledged commits of each topic that no acknowledged commit follows. */
  const tips = dags.map(() => new Map());
  const receipts = new Receipts();
  const counts = { failures: 0, byBroker: brokers.map(() => 0) };
  let stopped = false;

  async function write(at: number, path: string, body: unknown) {
    let accepted;
    await eventually(async () => {
      const answer = await brokers[at].root.call("POST", path, body).catch(() => undefined);
      if (answer && answer.status !== 503) {
        assert.ok(answer.status < 300, answer.text);
        counts.byBroker[at]++;
        return accepted = answer.body;
      }
      counts.failures++;
      at = (at + 1) % brokers.length;
    });
    return accepted;
  }

  const running = Promise.all(Array.from({ length: 6 }, async (_, writer) => {
    const at = writer % brokers.length;
    for (let round = writer; !stopped; round++) {
      const envelope = await brokers[0].root.envelope({ thread_id: `t${round % 2}` });
      receipts.add((await write(at, "/v1/events", envelope)).offset, envelope);

      const [dag, heads] = [dags[round % 2], tips[round % 2]];
      const parents = [...heads.values()];
      const commit = await dag.commit(parents);
      const { results } = await write(at, `${dag.path}/events`, joined([commit]));
      receipts.add(results[0].offset, commit.bytes);
      for (const { id } of parents) heads.delete(id);
      heads.set(commit.id, commit);
      await sleep(10);
    }
  })).finally(() => stopped = true);
  running.catch(() => {});

  return {
    receipts,
    counts,
    topics: dags.map(({ path }, index) => ({ path, heads: tips[index] })),
    /** Resolves after some more writes have been acknowledged. */
    async progress() {
      const goal = receipts.bodies.size + 100;
      await eventually(async () => stopped ? await running : receipts.bodies.size >= goal);
    },
    async [Symbol.asyncDispose]() {
      stopped = true;
      await running;
    },
  };
}

needing("initdb", "nats-server")("a cluster loses nothing while its parts fail", async (t) => {
  const { jetstream, jetstreamManager } = await import("@nats-io/jetstream");
  await using postgres = await startPostgres();
  await using nats = await startNats({ size: 3 });
  await using site = await createSite();
  const flags = ["--store", postgres.url, "--nats", nats.url, "--nats-replicas", "3"];
  const brokers = await Promise.all([0, 1, 2].map(() => site.serve(flags)));
  const client = await nats.connect();
  const { streams } = await jetstreamManager(client, { checkAPI: false });
  const describeStream = () => streams.info(STREAM).catch(() => undefined);

  await using writers = await startWriters(brokers);
  await writers.progress();
  let leader: string;
  await eventually(async () => leader = (await describeStream())?.cluster.leader);

  // Each in turn, so that whichever holds the bridge is among them.
  for (const index of brokers.keys()) {
    await brokers[index].stop("SIGKILL");
    await writers.progress();
    if (index === 0) await nats.nodes[Number(leader.slice(1))].kill();
    if (index === 1) await postgres.restart();
    brokers[index] = await site.serve(flags);
    await writers.progress();
  }
  await writers[Symbol.asyncDispose]();
  const { receipts, counts } = writers;
  assert.ok(counts.failures > 0 && counts.byBroker.every((count) => count > 0));

  await t.step("every acknowledged event is in the log, once", async () => {
    for (const { root } of brokers) await receipts.audit(root);
  });

  await t.step("every broker reports the same heads and checkpoint", async () => {
    for (const { path, heads } of writers.topics) {
      for (const { root } of brokers) {
        assert.deepEqual((await root.ok("GET", path)).heads.sort(), [...heads.keys()].sort());
      }
    }
    // The audit trail may still be growing, so compare once they speak of the same offset.
    let checkpoints;
    await eventually(async () => {
      checkpoints = await Promise.all(brokers.map(({ root }) => root.ok("GET", "checkpoint")));
      return checkpoints.every(({ offset }) => offset === checkpoints[0].offset);
    });
    assert.equal(new Set(checkpoints.map(({ events_hash }) => events_hash)).size, 1);
  });

  await t.step("verify passes", async () => {
    const file = join(site.folder, "acme.log");
    await Deno.writeFile(file, (await brokers[0].root.call("GET", "export")).bytes);
    const { code, output } = await site.run(["verify", file, site.roots[0]]).ended;
    assert.equal(code, 0, output);
  });

  await t.step("a plain NATS client receives every envelope, once and in order", async () => {
    const expected = (await readChain(brokers[0].root)).records
      .filter(({ kind }) => kind === "envelope")
      .map(({ body }) => new TextDecoder().decode(body))
      .filter((text) => JSON.parse(text).workspace_id === "ops");
    assert.ok(expected.length >= receipts.bodies.size / 2);
    await eventually(async () => (await describeStream())?.state.messages >= expected.length);

    // NATS may place a new consumer on the dead node, which then never answers.
    const { consumers } = jetstream(client, { timeout: 2000 });
    let consumer;
    await eventually(async () => consumer = await consumers.get(STREAM).catch(() => undefined));
    const received = [];
    for await (const message of await consumer.consume()) {
      if (received.push(message.string()) === expected.length) break;
    }
    assert.deepEqual(received, expected);
  });
});
