import assert from "node:assert/strict";
import { natsTest } from "../support/nats.ts";
import { bridged, COMMANDS } from "./bridged.ts";

const CONSUMER = "workspaces/ops/consumers/c";

async function setUp(options = {}) {
  const t = await bridged(options);
  const { root, admin } = t;
  const ids = (envelopes) => envelopes.map(({ payload }) => payload.command_id);
  const markers: string[] = [];
  return {
    ...t,
    async command(command_id, destination_conductor_id = "c1") {
      const payload = { command_id, command: "run" };
      const fields = { event_type: "command.requested", destination_conductor_id, payload };
      assert.equal((await root.publish(fields)).status, 201);
    },
    define: () => root.ok("PUT", CONSUMER, { subject: root.subject("conductor.c1.command.>") }),
    async pull() {
      const { messages } = await root.ok("POST", `${CONSUMER}/pull`, { max: 100, wait_ms: 0 });
      return ids(messages.map(({ envelope }) => envelope));
    },
    /** The work queue, once the bridge has passed all that is in the log. */
    async queued() {
      for (const text of ["a page later", "than the last command"]) {
        await root.say(text);
        markers.push(text);
        await admin.holds(markers);
      }
      return ids(await admin.envelopes(COMMANDS));
    },
  };
}

natsTest("a command goes to the broker's consumer if one covers it, and else to NATS", async () => {
  await using t = await setUp();
  await t.command("early");
  assert.deepEqual(await t.queued(), ["early"]);
  await t.broker.restart();
  await t.define();
  await t.command("covered");
  await t.command("other", "c2");
  assert.deepEqual(await t.queued(), ["early", "other"]);
  assert.equal((await t.root.ok("GET", CONSUMER)).waiting, 1);
  assert.deepEqual(await t.pull(), ["covered"]);
});

natsTest("NATS gets no command that was leased or has expired during an outage", async () => {
  let ahead = 0;
  await using t = await setUp({ clock: () => Date.now() + ahead });
  await t.nats.nodes[0].kill();
  await t.define();
  await t.command("leased");
  assert.deepEqual(await t.pull(), ["leased"]);
  await t.root.ok("DELETE", CONSUMER);
  await t.command("untouched");
  const { status } = await t.root.publish({
    event_type: "command.requested",
    destination_conductor_id: "c1",
    payload: { command_id: "expired", command: "run" },
    expires_at: new Date(Date.now() + 60_000).toISOString(),
  });
  assert.equal(status, 201);
  ahead = 61_000;
  await t.nats.nodes[0].start();
  assert.deepEqual(await t.queued(), ["untouched"]);
});

natsTest("while a consumer comes and goes, each command has one taker", async () => {
  await using t = await setUp();
  const sent: string[] = [];
  const pulled = new Set();
  const pull = async () => (await t.pull()).forEach((id) => pulled.add(id));
  const send = async () => {
    for (let i = 0; i < 4; i++) await t.command(`n${sent.push(`n${sent.length + 1}`)}`);
  };
  await send();
  await t.queued();
  for (let round = 0; round < 15; round++) {
    await Promise.all([send(), t.define().then(pull).then(() => t.root.ok("DELETE", CONSUMER))]);
  }
  await t.define();
  await send();
  const queued = await t.queued();
  await pull();
  assert.ok(queued.length > 0 && pulled.size > 0);
  assert.deepEqual([...queued, ...pulled].sort(), sent.sort());
});
