import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Registry } from "../../protocol/envelope/registry.ts";
import { collectRegistrySource } from "../../protocol/envelope/source.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { encodeSyncMessage } from "../../protocol/log/mod.ts";
import { HEAD_HEADER } from "../../protocol/log/status.ts";
import { BUILD_REGISTRY, reading } from "../protocol/envelope_fixtures.ts";
import { Api, assertRefused, textsOf } from "../support/api.ts";
import { readChain } from "../support/chain.ts";
import { integration } from "../support/permissions.ts";
import {
  batchAt,
  CONSUMER,
  exportOf,
  fill,
  inStep,
  readable,
  rehash,
  replicator,
  startFollower,
  startLeader,
  statusOf,
  unpack,
  until,
} from "./support.ts";

integration(
  "a follower, and its follower, store the same chain and serve the same reads",
  async () => {
    await using leader = await startLeader();
    const filled = await fill(leader.root);
    await using first = await startFollower(leader);
    await using second = await startFollower(leader, { url: first.url });
    await inStep(leader, second);
    for (const { root } of [first, second]) {
      assert.deepEqual(await readChain(root), await readChain(leader.root));
      assert.deepEqual(await readable(root, filled), await readable(leader.root, filled));
    }
    const revoked = new Api(second.url, filled.user.signer);
    assertRefused(await revoked.call("GET", "me"), 401, "key_compromised");

    const subjects = [{
      workspace: "ops",
      offset: "now",
      subject: leader.root.subject("thread.>"),
    }];
    await using live = await second.root.subscribe({ subjects });
    await live.next();
    const offset = await leader.root.say("live");
    const { items }: { items: { offset: number }[] } = await live.next();
    assert.deepEqual([textsOf(items), items[0].offset], [["live"], offset]);

    const stranger = await Api.of({ url: first.url, credential: generateCredential("acme") });
    for (
      const answer of [
        await first.root.publish(),
        await stranger.publish(),
        await first.root.offer(["event.read"]),
        await first.root.call("POST", "workspaces/ops/blocks", filled.live.bytes),
        await first.root.call("POST", `${CONSUMER}/pull`, {}),
      ]
    ) {
      assertRefused(answer, 409, "not_leader");
      assert.equal(answer.body.leader, leader.url);
    }
    const { role, leader: url, lag, fault } = await statusOf(first);
    assert.deepEqual([role, url, lag, fault], ["follower", leader.url, 0, null]);
    await until(async () => (await statusOf(leader)).followers[0]?.offset >= offset);
  },
);

integration(
  "a follower resumes after either side restarts, and stays one without its flag",
  async () => {
    await using leader = await startLeader();
    await using follower = await startFollower(leader);
    await inStep(leader, follower);
    await leader.stop();
    await until(async () => (await statusOf(follower)).fault?.code === "unavailable");
    const source = await collectRegistrySource(reading(BUILD_REGISTRY));
    await leader.restart({ registry: new Registry(source).check() });
    const build = { event_type: "build.finished", payload: { pipeline: "nightly" } };
    assert.equal((await leader.root.publish(build)).status, 201);
    await inStep(leader, follower);

    await follower.restart({ follow: undefined });
    assertRefused(await follower.root.publish(), 409, "not_leader");
    assert.equal((await leader.root.publish(build)).status, 201);
    await leader.restart();
    await leader.root.say("under the first registry again");
    await follower.restart();
    await inStep(leader, follower);
  },
);

integration(
  "the operator's follower takes every tenant, and a tenant's needs no operator",
  async () => {
    const operator = generateCredential("operator");
    await using leader = await startLeader({ operator: operator.x });
    const options = {
      credential: operator,
      roots: [{ tenant: "acme", publicKey: leader.credential.x }],
    };
    await using all = await startFollower(leader, options);

    const credential = generateCredential("late");
    const founder = await Api.of({
      url: leader.url,
      credential: { ...operator, tenant_id: "late" },
    });
    const root = { trust_domain: "tenant", public_key: credential.x };
    await founder.ok("POST", "roots", await founder.statement("root", root));
    const late = { root: await Api.of({ url: leader.url, credential }), service: leader.service };
    await late.root.say("hello");
    await using one = await startFollower({ ...late, url: leader.url }, { credential });

    await inStep(leader, all);
    await inStep(late, { root: new Api(all.url, late.root.signer) });
    await inStep(late, one);
    assertRefused(
      await new Api(one.url, leader.root.signer).call("GET", "me"),
      401,
      "unresolvable_delegation",
    );
    const authorization = `Bearer ${await leader.root.signer.token({ tenant: "*" })}`;
    const listing = await leader.root.call("GET", "/v1/tenants", undefined, { authorization });
    assertRefused(listing, 401, "unresolvable_delegation");
  },
);

integration("a write waits for enough distinct followers, and is unseen until then", async () => {
  await using leader = await startLeader();
  const [one, two] = [await replicator(leader.root), await replicator(leader.root)];
  await leader.restart({ minFollowers: 2 });
  await using first = await startFollower(leader, { credential: one });
  await using _twin = await startFollower(leader, { credential: one });
  await using second = await startFollower(leader, { credential: two });
  await leader.root.say("on both");
  await second.stop();

  const envelope = await leader.root.envelope({ payload: { role: "human", text: "on one" } });
  const sending = leader.root.send(envelope);
  await until(async () => (await statusOf(first)).offset > (await statusOf(leader)).visible);
  // Neither an export nor another history's hash is a follower's word.
  const { offset } = await statusOf(leader);
  const other = await Api.of({ url: leader.url, credential: two });
  await exportOf(other);
  assertRefused(await other.call("GET", `batches?after=${offset}&hash=0`), 409, "event_conflict");
  assertRefused(await sending, 503, "unavailable");
  assert.deepEqual(await leader.root.texts(), ["on both"]);
  assert.deepEqual(await first.root.texts(), ["on both"]);

  await second.restart();
  assert.equal((await leader.root.send(envelope)).body.duplicate, true);
  assert.deepEqual(await leader.root.texts(), ["on both", "on one"]);
  await until(async () => (await first.root.texts()).length === 2);
});

integration(
  "a follower stops at a forged, missing or damaged batch, and keeps what is before it",
  async () => {
    await using leader = await startLeader();
    const credential = await replicator(leader.root);
    const [, offset] = [await leader.root.say("a"), await leader.root.say("b")];
    await leader.root.say("c");
    const { batches } = await unpack(await exportOf(leader.root));
    const bad = batchAt(batches, offset);
    const instead = (batch) => batches.flatMap((one) => one === bad ? batch : [one]);
    const forged = bad.events.map((event) =>
      Buffer.from(
        Buffer.from(event).toString("latin1").replace('"text":"b"', '"text":"x"'),
        "latin1",
      )
    );

    for (
      const [served, at, cause] of [
        [rehash(instead({ ...bad, events: forged })), offset, /signature/],
        [instead([]), bad.sequence_start, /missing/],
        [
          instead({ ...bad, created_at_ms: bad.created_at_ms + 1 }),
          bad.sequence_start,
          /events_hash/,
        ],
      ] as const
    ) {
      const bytes = Buffer.concat(served.map(encodeSyncMessage));
      let requests = 0;
      await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () =>
        // The first answer ends early, which must count only as a cut.
        new Response(requests++ ? bytes : bytes.subarray(0, 100), {
          headers: { [HEAD_HEADER]: "99" },
        }));
      const url = `http://127.0.0.1:${server.addr.port}`;
      await using follower = await startFollower(leader, { url, credential });
      await until(async () => (await statusOf(follower))?.fault?.offset);
      const status = await statusOf(follower);
      assert.deepEqual([status.fault.offset, status.offset], [at, bad.sequence_start - 1]);
      assert.match(status.fault.detail, cause);
      assert.equal(status.lag, 99 - status.offset);
      assert.deepEqual(await follower.root.texts(), ["a"]);
    }
  },
);
