import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { DATABASE_FILE } from "../../store/sqlite/mod.ts";
import { Meddler } from "../model/meddler.ts";
import { Api, assertRefused, inMs, textsOf } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";
import { execute } from "../support/postgres.ts";

const CONSUMERS = "workspaces/ops/consumers";

/** A broker whose clock the test moves, and a consumer `c` of threads or of commands. */
async function setUp(rest, settings = {}) {
  let ahead = 0;
  const broker = await startBroker({ clock: () => Date.now() + ahead });
  const root = await Api.of(broker);
  const definition = { subject: root.subject(rest), ...settings };
  assert.equal((await root.call("PUT", `${CONSUMERS}/c`, definition)).status, 201);
  const act = (action, body = {}, name = "c") =>
    root.ok("POST", `${CONSUMERS}/${name}/${action}`, body);
  const pull = async (body?, name?) =>
    (await act("pull", body, name)).messages.map(({ offset, delivery }) => [offset, delivery]);
  const command = async (fields = {}) =>
    (await root.publish({
      event_type: "command.requested",
      destination_conductor_id: "c1",
      payload: { command_id: crypto.randomUUID(), command: "run" },
      ...fields,
    })).body.offset;
  return {
    ...broker,
    actors: broker.service.broker,
    root,
    definition,
    act,
    pull,
    command,
    pass: (ms) => ahead += ms,
  };
}

integration("a message is redelivered until it is acknowledged, across restarts", async () => {
  await using t = await setUp("thread.t1.>");
  const [a, , b] = [
    await t.root.say("a"),
    await t.root.say("other", { thread_id: "t2" }),
    await t.root.say("b"),
  ];
  assertRefused(
    await t.root.call("POST", `${CONSUMERS}/c/ack`, { offsets: [a] }),
    400,
    "bad_request",
  );
  assert.deepEqual(textsOf((await t.act("pull")).messages), ["a", "b"]);
  await t.act("ack", { offsets: [a] });
  await t.restart();
  assert.deepEqual(await t.pull(), []);
  t.pass(20_000);
  await t.act("extend", { offsets: [b] });
  t.pass(20_000);
  assert.deepEqual(await t.pull(), []);
  t.pass(20_000);
  assert.deepEqual(await t.pull(), [[b, 2]]);
  await t.act("nak", { offsets: [b], deliveries: [1] });
  assert.deepEqual(await t.pull(), [], "a worker whose lease has passed on cannot release it");
  await t.act("ack", { offsets: [a, b, b] });
  t.pass(60_000);
  assert.deepEqual(await t.pull(), []);
});

integration("a waiting pull wakes for a new message, a nak and a lease that runs out", async () => {
  await using t = await setUp("thread.>", { ack_wait_ms: 500 });
  const waiting = t.pull({ wait_ms: 20_000 });
  const offset = await t.root.say("a");
  assert.deepEqual(await waiting, [[offset, 1]]);
  assert.deepEqual(await t.pull({ wait_ms: 20_000 }), [[offset, 2]]);
  await t.act("nak", { offsets: [offset], delay_ms: 100 });
  assert.deepEqual(await t.pull({ wait_ms: 20_000 }), [[offset, 3]]);
});

integration("workers that share a consumer each get their own messages", async () => {
  await using t = await setUp("conductor.c1.command.>");
  const offsets = await Promise.all(Array.from({ length: 60 }, () => t.command()));
  const shares = await Promise.all(Array.from({ length: 10 }, () => t.pull({ max: 7 })));
  assert.deepEqual(shares.flat().map(([offset]) => offset).sort(), offsets.sort());
});

integration(
  "a message that exhausts its deliveries is parked, blocks nothing and can be retried",
  async () => {
    await using t = await setUp("thread.>", { max_deliveries: 2 });
    const [poison, next] = [await t.root.say("poison"), await t.root.say("next")];
    for (const delivery of [1, 2]) {
      assert.deepEqual(await t.pull({ max: 1 }), [[poison, delivery]]);
      t.pass(31_000);
    }
    assert.deepEqual(await t.pull({ max: 1 }), [[next, 1]]);
    await t.root.say("waiting");
    const status = {
      name: "c",
      ack_wait_ms: 30_000,
      ...t.definition,
      waiting: 1,
      in_flight: 1,
      parked: [{ offset: poison, deliveries: 2 }],
    };
    assert.deepEqual(await t.root.ok("GET", CONSUMERS), { consumers: [status] });
    const [incident] = await t.root.ok(
      "GET",
      `workspaces/ops/events?live=long-poll&subject=${t.root.subject("audit.>")}`,
    );
    assert.deepEqual(
      [incident.payload.reason, incident.payload.detail.offset],
      ["max_deliveries", poison],
    );
    await t.act("retry", { offsets: [poison] });
    assert.deepEqual(await t.pull({ max: 1 }), [[poison, 1]]);
  },
);

integration("a command has one consumer, and its fate outlives that consumer", async () => {
  await using t = await setUp("conductor.c1.command.>");
  const define = (name, rest) =>
    t.root.call("PUT", `${CONSUMERS}/${name}`, { subject: t.root.subject(rest) });
  assert.equal((await define("c", "conductor.c1.command.>")).status, 200);
  assertRefused(await define("c", "thread.>"), 409, "event_conflict");
  assertRefused(await define("d", "conductor.*.>"), 409, "consumer_overlap");
  for (const name of ["x", "y"]) assert.equal((await define(name, "thread.>")).status, 201);

  const [done, held] = [await t.command(), await t.command()];
  await t.pull();
  await t.act("ack", { offsets: [done] });
  await t.root.ok("DELETE", `${CONSUMERS}/c`);
  assertRefused(await t.root.call("GET", `${CONSUMERS}/c`), 404, "not_found");
  await define("d", "conductor.*.>");
  assert.deepEqual(await t.pull({}, "d"), []);
  t.pass(31_000);
  assert.deepEqual(await t.pull({}, "d"), [[held, 2]]);
});

integration(
  "a command is not handed out after its expires_at or the stream's max_age",
  async () => {
    await using t = await setUp("conductor.c1.command.>");
    await t.command({ expires_at: inMs(10_000) });
    const lasting = await t.command();
    t.pass(11_000);
    assert.deepEqual(await t.pull(), [[lasting, 1]]);
    t.pass(31_000);
    await t.command();
    // A token that will be in date a day from now.
    const { SignJWT } = await import("jose");
    const token = await new SignJWT({}).setProtectedHeader({
      alg: "EdDSA",
      kid: t.root.signer.keyId,
    })
      .setAudience("countersign:acme").setIssuedAt().setExpirationTime("25h").sign(t.credential);
    t.pass(24 * 3600_000);
    const headers = { authorization: `Bearer ${token}` };
    assert.deepEqual(await t.root.ok("POST", `${CONSUMERS}/c/pull`, {}, headers), { messages: [] });
  },
);

integration("a key uses only consumers that deliver no more than it may see", async () => {
  await using t = await setUp("thread.>");
  await t.root.say("mine", { source_agent_id: "a1" });
  await t.root.say("theirs", { source_agent_id: "a2" });
  const agent = await t.root.delegate(["event.consume"], { agents: ["a1"] });
  const narrow = await t.root.delegate(["event.consume"], {
    subjects: [t.root.subject("thread.t2.>")],
  });
  for (const key of [agent, narrow]) {
    assertRefused(await key.call("POST", `${CONSUMERS}/c/pull`), 403, "subject_authorisation");
    assertRefused(await key.call("DELETE", `${CONSUMERS}/c`), 403, "subject_authorisation");
    assert.deepEqual(await key.ok("GET", CONSUMERS), { consumers: [] });
  }
  assertRefused(
    await narrow.call("PUT", `${CONSUMERS}/wide`, t.definition),
    403,
    "subject_authorisation",
  );
  await agent.ok("PUT", `${CONSUMERS}/own`, t.definition);
  assert.deepEqual(textsOf((await agent.ok("POST", `${CONSUMERS}/own/pull`)).messages), ["mine"]);
});

integration("a commit that reports a failure leaves leases as the store has them", async () => {
  await using t = await setUp("thread.>");
  const [a, b, c] = [await t.root.say("a"), await t.root.say("b"), await t.root.say("c")];
  assert.deepEqual(await t.pull({ max: 1 }), [[a, 1]]);
  const meddler = new Meddler(t.actors);
  const failing = async (kind, action, body) => {
    using fault = meddler.hold({ kind, commit: 0, read: 0 });
    fault.release();
    assertRefused(await t.root.call("POST", `${CONSUMERS}/c/${action}`, body), 503, "unavailable");
  };

  await failing("fails", "pull", { max: 1 });
  assert.deepEqual(await t.pull({ max: 1 }), [[b, 1]]);
  await failing("succeeds unheard", "pull", { max: 1 });
  assert.deepEqual(await t.pull(), []);
  await failing("fails", "ack", { offsets: [a] });
  await failing("succeeds unheard", "ack", { offsets: [b] });
  t.pass(31_000);
  assert.deepEqual(await t.pull(), [[a, 2], [c, 2]]);
});

integration("leases that were stored one by one keep their counts and their owners", async () => {
  await using t = await setUp(">");
  const offsets = [];
  // They reach past the end of a page, whose last bit is the sign's.
  while (offsets.length < 40) offsets.push(await t.root.say("hello"));
  const command = await t.command();
  const all: number[] = (await t.pull({ max: 100 })).map(([offset]) => offset);
  const [parked] = offsets;
  await t.stop();

  const pages = Map.groupBy(all, (offset) => Math.floor(offset / 32));
  const downgrade = [`ALTER TABLE leased RENAME "groups" TO slots`];
  for (const [page, held] of pages) {
    const slots = held.map((offset) => [offset % 32, 3, offset === parked ? null : 5]);
    const values = `slots = '${JSON.stringify(slots)}', due_at = 5`;
    downgrade.push(`UPDATE leased SET ${values} WHERE page = ${page}`);
  }
  if (t.store) {
    await execute(t.store, `${downgrade.join(";")}; UPDATE migrations SET version = 2`);
  } else {
    using database = new DatabaseSync(`${t.dataDir}/${DATABASE_FILE}`);
    database.exec(`${downgrade.join(";")}; PRAGMA user_version = 2`);
  }

  await t.restart();
  const again = all.filter((offset) => offset !== parked);
  assert.deepEqual(await t.pull({ max: 100 }), again.map((offset) => [offset, 4]));
  await t.act("ack", { offsets: again });
  assert.deepEqual((await t.root.ok("GET", `${CONSUMERS}/c`)).parked, [
    { offset: parked, deliveries: 3 },
  ]);
  await t.root.ok("DELETE", `${CONSUMERS}/c`);
  await t.root.ok("PUT", `${CONSUMERS}/d`, t.definition);
  const anew = (await t.pull({ max: 100 }, "d")).map(([offset]) => offset);
  assert.deepEqual(anew, all.filter((offset) => offset !== command));
});
