import assert from "node:assert/strict";
import { encodeFrame } from "../../protocol/log/archive.ts";
import { Api, assertRefused, inMs } from "../support/api.ts";
import { createDag } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";
import {
  assertFault,
  CONSUMER,
  createFile,
  exportOf,
  fileOf,
  fill,
  framesOf,
  inStep,
  openChecker,
  promote,
  readable,
  replicator,
  startFollower,
  startLeader,
  statusOf,
  trustOf,
  until,
} from "./support.ts";

const RETENTION_MS = 10 * 60_000;

/** A leader that keeps ten minutes. It starts in the past, since tokens are made by the real clock. */
async function setUp(options = {}) {
  let behind = 4 * 60_000;
  const timing = { retentionMs: RETENTION_MS, clock: () => Date.now() - behind };
  const leader = await startLeader({ ...timing, ...options });
  return Object.assign(leader, {
    timing,
    /** Makes all that is written so far old, and has the brokers remove what they may. */
    async age(broker = leader) {
      await leader.service.broker.auditor.flush();
      behind -= 16 * 60_000;
      await broker.service.broker.retention.collect("acme");
    },
    now: () => inMs(-behind),
  });
}

const found = async (root, ids) =>
  (await root.ok("POST", "workspaces/ops/blocks/exist", { ids })).found;

/** The tables that later verdicts depend on. */
async function judgedBy({ service: { broker: { database } } }) {
  const tables = ["usage", "signers", "conductors", "interactions", "topics", "commits", "grants"];
  const rows = await Promise.all(tables.map((name) => database.all(`SELECT * FROM ${name}`, [])));
  return rows.map((list) =>
    list.map((row) => JSON.stringify({ ...row as object, statement: null })).sort()
  );
}

integration(
  "retention removes what is old and dead, and a new follower starts from the rest",
  async () => {
    await using t = await setUp();
    const { root } = t;
    const filled = await fill(root);
    const { dag, dropped, live, hidden, offsets } = filled;
    const [stray, credential] = [createFile(), await replicator(root)];
    await root.ok("POST", "workspaces/ops/blocks", stray.bytes);
    const old = await root.envelope({
      thread_id: "t9",
      source_conductor_id: "c1",
      conductor_epoch: 7,
    });
    const asked = { interaction_id: "i1", agent_id: "a1", question: "Sure?", on_timeout: "deny" };
    assert.equal(
      (await root.publish({
        event_type: "question.requested",
        payload: asked,
        expires_at: inMs(60_000),
      })).status,
      201,
    );
    assert.equal((await root.send(old)).status, 201);
    await root.ok("DELETE", CONSUMER);
    const [before, early] = [await readable(root, filled), await root.ok("GET", "checkpoint")];

    await t.age();
    const { horizon } = await statusOf(t);
    await root.say("young", { occurred_at: t.now() });
    const after = await readable(root, filled);
    assert.deepEqual(await root.texts(), ["young"]);
    for (const part of ["topics", "topic", "sync", "file"]) {
      assert.deepEqual(
        after[part],
        before[part],
      );
    }
    assert.deepEqual(after.keys.revocations, before.keys.revocations);
    assert.deepEqual(await found(root, [...dropped.ids, ...stray.ids, hidden[0].id]), []);
    assert.deepEqual(await found(root, live.ids), live.ids);
    for (
      const path of [`workspaces/ops/events?offset=${offsets[0]}`, "batches", "export?after=3"]
    ) {
      const answer = await root.call("GET", path);
      assertRefused(answer, 410, "offset_gone");
      assert.equal(answer.body.offset, horizon + 1);
    }

    await using follower = await startFollower(t, { credential, clock: t.timing.clock });
    await inStep(t, follower);
    assert.deepEqual(await readable(follower.root, filled), await readable(root, filled));
    assert.deepEqual(await judgedBy(follower), await judgedBy(t));

    await using checker = await openChecker(trustOf(t));
    for (const source of [root, follower.root]) {
      const { attested } = await checker.verify(await exportOf(source));
      assert.deepEqual([attested.offset, attested.recorded], [horizon, source === root]);
    }
    if (early.offset < horizon) {
      await assertFault(checker.verify(await exportOf(root), [early]), early.offset, /Retention/);
    }

    // The promoted copy has no --retention, and never saw the old envelope.
    await t.stop();
    assert.equal((await promote(follower.root)).status, 201);
    assertRefused(await follower.root.send(old), 422, "envelope_expired");
    const superseded = { occurred_at: t.now(), source_conductor_id: "c1", conductor_epoch: 6 };
    assertRefused(await follower.root.publish(superseded), 409, "stale_epoch");
    const offline = await dag.commit([hidden[1]]);
    const push = async ({ bytes }) =>
      (await follower.root.ok("POST", `${dag.path}/events`, bytes)).results[0].duplicate;
    assert.deepEqual([await push(hidden[1]), await push(offline)], [true, false]);
  },
);

integration("a snapshot that was altered is refused, and leaves nothing in the store", async () => {
  await using t = await setUp();
  await fill(t.root);
  await t.age();
  const frames = await framesOf(await exportOf(t.root));
  await using checker = await openChecker(trustOf(t));
  const seal = frames.findIndex(({ label }) => label.kind === "snapshot");
  for (let index = 1; index <= seal; index++) {
    await assert.rejects(checker.verify(fileOf(frames.toSpliced(index, 1))), { name: "Refusal" });
  }
  await assert.rejects(checker.verify(fileOf(frames.slice(0, seal))), /cut off/);
  assert.deepEqual(await checker.broker.database.all("SELECT kind FROM records", []), []);

  const index = frames.findLastIndex(({ label }) => label.kind === "record");
  const { label, data } = frames[index];
  data[data.length - 30] ^= 1;
  const forged = fileOf(frames.with(index, { label, data, bytes: encodeFrame(label, data) }));
  await assertFault(checker.verify(forged), label["offset"], /signature|key/);
});

integration("the horizon waits for unacknowledged work, and comes to rest", async () => {
  await using t = await setUp();
  const { root } = t;
  const commands = "workspaces/ops/consumers/commands";
  await root.ok("PUT", CONSUMER, { subject: root.subject("thread.t1.>") });
  await root.say("of no consumer", { thread_id: "t2" });
  const message = await root.say("unacknowledged");
  const command = (await root.publish({
    event_type: "command.requested",
    destination_conductor_id: "c1",
    payload: { command_id: crypto.randomUUID(), command: "run" },
  })).body.offset;
  const collect = async () => {
    await t.service.broker.retention.collect("acme");
    return await statusOf(t);
  };
  const finish = async (path, offset) => {
    assert.equal((await root.ok("POST", `${path}/pull`, {})).messages[0].offset, offset);
    await root.ok("POST", `${path}/ack`, { offsets: [offset] });
    return await collect();
  };

  await t.age();
  let status = await collect();
  assert.equal(status.horizon, message - 1);
  assert.match(status.retention.held_by, /consumer c of ops/);
  status = await finish(CONSUMER, message);
  assert.equal(status.horizon, command - 1);
  assert.match(status.retention.held_by, /work-queue/);
  await root.ok("PUT", commands, { subject: root.subject("conductor.>") });
  assert.ok((await finish(commands, command)).horizon >= command);

  // The acknowledgements lie above the horizon, and their messages below it.
  await using checker = await openChecker(trustOf(t));
  await checker.verify(await exportOf(root));
  await t.age();
  const { offset } = await collect();
  await t.age();
  assert.equal((await collect()).offset, offset);
});

integration(
  "followers that keep more, or as little, go on when ids and blocks are used again",
  async () => {
    await using t = await setUp();
    const { root } = t;
    await using archive = await startFollower(t, { clock: t.timing.clock });
    await using lean = await startFollower(t, t.timing);
    const [file, event_id] = [createFile(), crypto.randomUUID()];
    const write = async (text) => {
      await root.say(text, { event_id, occurred_at: t.now() });
      await root.ok("POST", "workspaces/ops/blocks", file.bytes);
      for (const follower of [archive, lean]) await inStep(t, follower);
    };
    await write("first");
    const { offset } = await statusOf(t);
    await until(async () => (await statusOf(t)).followers.every((one) => one.offset === offset));

    await t.age(lean);
    assert.equal((await statusOf(lean)).horizon, 0, "it removes nothing before its leader does");
    await t.service.broker.retention.collect("acme");
    await inStep(t, lean);
    await lean.service.broker.retention.collect("acme");
    assert.deepEqual(await found(lean.root, file.ids), []);
    await write("second");
    assert.deepEqual(await lean.root.texts(), ["second"]);
    assert.deepEqual(await archive.root.texts(), ["first", "second"]);
    assert.deepEqual(await judgedBy(archive), await judgedBy(t));

    await using checker = await openChecker(trustOf(t));
    assert.equal((await checker.verify(await exportOf(archive.root))).attested, null);
    assert.ok((await checker.verify(await exportOf(lean.root))).attested);
  },
);

integration("retention runs by itself, and its space is used again", async () => {
  await using t = await startLeader({ retentionMs: 1000, store: undefined });
  const { database } = t.service.broker;
  const root: Api = t.root;
  const pages = [];
  for (let round = 0; round < 3; round++) {
    const fields = {
      payload: { role: "human", text: "x".repeat(20_000) },
      occurred_at: inMs(1000),
    };
    const lines = await Promise.all(Array.from({ length: 100 }, () => root.envelope(fields)));
    const { offset } = (await root.sendLines(lines)).body.at(-1);
    await until(async () => (await statusOf(t)).horizon >= offset);
    pages.push((await database.all<{ page_count: number }>("PRAGMA page_count", []))[0].page_count);
  }
  assert.ok(pages[2] < 1.5 * pages[0], pages.join());
});

integration("copies that start while writes and removals go on all come out the same", async () => {
  await using t = await startLeader({ retentionMs: 1500 });
  const { root } = t;
  const [dag, credential] = [await createDag(), await replicator(root)];
  let [running, parents] = [true, []];
  const writing = (async () => {
    for (let count = 1; running; count++) {
      const file = createFile();
      await root.ok("POST", "workspaces/ops/blocks", file.bytes);
      const commit = await dag.commit(parents, [file.id]);
      // On a slow machine the file may be gone before its commit comes.
      if ((await root.call("POST", `${dag.path}/events`, commit.bytes)).status !== 200) continue;
      parents = [commit];
      if (count % 3 === 0) await root.ok("POST", `${dag.path}/refresh`, await dag.refresh(parents));
      await root.say("busy", { occurred_at: inMs(500) }).catch(() => {});
    }
  })();
  const { database } = t.service.broker;
  const tombstones = async () =>
    (await database.all("SELECT 1 FROM kept WHERE tombstone IS NOT NULL", [])).length;
  await until(async () => await tombstones() > 3);
  await using checker = await openChecker(trustOf(t));
  assert.ok((await checker.verify(await exportOf(root))).attested);
  await using follower = await startFollower(t, { credential, retentionMs: 1500 });
  const { horizon } = await statusOf(t);
  await until(async () => (await statusOf(follower))?.horizon > horizon + 30);
  running = false;
  await writing;

  await inStep(t, follower);
  assert.deepEqual(await judgedBy(follower), await judgedBy(t));
  assert.ok((await checker.verify(await exportOf(follower.root))).attested);
});

integration("a quiet stream's cursor keeps ahead of the horizon", async () => {
  await using leader = await startLeader({ retentionMs: 500 });
  const { root } = leader;
  await leader.service.broker.auditor.flush();
  const subjects = [{ workspace: "ops", subject: root.subject("thread.quiet.>") }];
  await using stream = await root.subscribe({ subjects });
  await stream.next();
  const offset = await root.say("elsewhere", { occurred_at: inMs(2000) });
  let cursor;
  do cursor = (await stream.next()).offset; while (!(parseInt(cursor) >= offset));
  await until(async () => (await statusOf(leader)).horizon >= offset);
  assert.equal((await root.call("GET", `workspaces/ops/events?offset=${cursor}`)).status, 200);
});
