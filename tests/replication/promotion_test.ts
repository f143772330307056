import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect } from "../../client/client.ts";
import { Api, assertRefused, parseLines, textsOf } from "../support/api.ts";
import { integration } from "../support/permissions.ts";
import {
  assertFault,
  CONSUMER,
  exportOf,
  fill,
  inStep,
  kindsOf,
  openChecker,
  promote,
  readable,
  replicator,
  startFollower,
  startLeader,
  statusOf,
  trustOf,
  unpack,
  until,
} from "./support.ts";

const say = (client, text) =>
  client.publish("chat.message", { role: "human", text }, { thread_id: "t1" });

integration("only a tenant root promotes, and a live old leader steps down", async () => {
  await using leader = await startLeader();
  await using follower = await startFollower(leader);
  const { signer } = await leader.root.delegate(["log.replicate", "key.delegate"]);
  await leader.root.ok("PUT", CONSUMER, { subject: leader.root.subject("thread.>") });
  const [done, open] = [await leader.root.say("done"), await leader.root.say("open")];
  await leader.root.ok("POST", `${CONSUMER}/pull`, {});
  await leader.root.ok("POST", `${CONSUMER}/ack`, { offsets: [done] });
  await inStep(leader, follower);

  const status = await statusOf(follower);
  assertRefused(await promote(new Api(follower.url, signer)), 403, "capability_missing");
  assertRefused(await promote(follower.root, { ...status, offset: 3 }), 409, "stale_epoch");
  assertRefused(await promote(follower.root, { ...status, epoch: 5 }), 409, "stale_epoch");
  const [first, again] = [
    await promote(follower.root, status),
    await promote(follower.root, status),
  ];
  assert.deepEqual([first.status, again.status], [201, 200]);
  assert.deepEqual(again.body, { offset: status.offset + 1 });

  await follower.root.say("new");
  const { messages } = await follower.root.ok("POST", `${CONSUMER}/pull`, { max: 1 });
  assert.equal(messages[0].offset, open);
  await until(async () => (await statusOf(leader)).role === "follower");
  await leader.restart();
  assertRefused(await leader.root.publish(), 409, "not_leader");

  // With its old flags it follows, but takes nothing from a broker in an earlier epoch.
  await follower.restart();
  await until(async () => (await statusOf(follower)).fault?.code === "not_leader");
  await follower.restart({ follow: undefined });
  await follower.root.say("after a restart");
});

integration(
  "an old leader sets its tail aside, and whoever saw the new epoch refuses it",
  async () => {
    await using old = await startLeader();
    const filled = await fill(old.root);
    const credential = await replicator(old.root);
    await using next = await startFollower(old);
    await inStep(old, next);
    await next.restart({ follow: undefined });
    const { offset: fork } = await statusOf(next);

    await old.root.say("abandoned");
    const ghost = await old.root.delegate(["event.read"]);
    await old.root.ok("POST", `${filled.dag.path}/events`, (await filled.dag.commit()).bytes);
    await readable(old.root, filled);
    const cursor = (await old.root.call("GET", "workspaces/ops/events")).headers
      .get("Stream-Next-Offset");
    const abandoned = await old.root.ok("GET", "checkpoint");
    assert.equal((await promote(next.root)).status, 201);

    await using client = await connect({
      url: [next.url, old.url],
      credential: old.credential,
      workspace: "ops",
      giveUpMs: 0,
    });
    await say(client, "kept");
    const stale = await next.root.call("GET", `workspaces/ops/events?offset=${cursor}`);
    assertRefused(stale, 409, "stale_epoch");
    assert.equal(stale.body.offset, fork);
    await next.stop();
    await assert.rejects(say(client, "never stored"));
    assert.equal((await old.root.texts()).at(-1), "abandoned");
    await next.restart({ follow: undefined });

    await old.restart({ follow: { url: next.url, credential } });
    await inStep(next, old);
    assert.deepEqual(await readable(old.root, filled), await readable(next.root, filled));
    assert.equal((await old.root.texts()).at(-1), "kept");
    assertRefused(await ghost.call("GET", "me"), 401, "unresolvable_delegation");

    const folder = join(old.dataDir, "set-aside");
    const [log, lines, ...rest] = Array.from(Deno.readDirSync(folder), ({ name }) => name).sort();
    assert.deepEqual(rest, []);
    const { batches } = await unpack(await Deno.readFile(join(folder, log)));
    assert.equal(batches[0].sequence_start, fork + 1);
    assert.deepEqual([...new Set(kindsOf(batches))], ["envelope", "delegation", "topic_event"]);
    const text = await Deno.readTextFile(join(folder, lines));
    assert.deepEqual(textsOf(parseLines(text)), ["abandoned"]);
    await next.root.sendLines(text);
    assert.equal((await next.root.texts()).at(-1), "abandoned");

    await using checker = await openChecker(trustOf(old));
    assert.equal((await checker.verify(await exportOf(old.root))).epoch, 2);
    await assertFault(checker.verify(await exportOf(old.root), [abandoned]), fork + 1, /abandoned/);
  },
);

integration("a follower of another history says where it forked, and changes nothing", async () => {
  await using leader = await startLeader();
  await using follower = await startFollower(leader);
  await inStep(leader, follower);
  await using restored = await openChecker(trustOf(leader));
  const { offset: fork } = await restored.restore([await exportOf(leader.root)]);
  await restored.broker.close().then(() => restored.broker.close = () => Promise.resolve());
  for (const text of "abc") await leader.root.say(text);
  await inStep(leader, follower);
  const before = await statusOf(follower);

  // The leader comes back from its backup, with no promotion.
  await leader.stop();
  await leader.restart({ data: restored.data, store: undefined });
  await leader.root.say("another history");
  await until(async () => (await statusOf(follower)).fault?.offset);
  const { fault, events_hash } = await statusOf(follower);
  assert.deepEqual([fault.code, fault.offset], ["event_conflict", fork + 1]);
  assert.equal(events_hash, before.events_hash);
  assert.deepEqual((await statusOf(leader)).followers, []);
  await leader.stop();
});

integration("a rebuild that was cut short answers 503, and goes on from its own file", async () => {
  await using leader = await startLeader();
  await using follower = await startFollower(leader);
  await leader.root.say("hello");
  await inStep(leader, follower);
  await leader.stop();
  const path = join(follower.dataDir, "set-aside", "acme.rebuilding");
  await Deno.mkdir(dirname(path));
  await Deno.writeFile(path, await exportOf(follower.root));
  await follower.restart({ follow: undefined });
  await follower.service.broker.roles.erase("acme");

  await follower.restart({ follow: undefined });
  assertRefused(await follower.root.call("GET", "me"), 503, "unavailable");
  await follower.restart();
  await until(() => statusOf(follower));
  assert.deepEqual(await follower.root.texts(), ["hello"]);
  await until(() => !existsSync(path));
});
