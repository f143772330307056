// deploy/nats-server.conf, as its user `app` meets it.
import assert from "node:assert/strict";
import { freePorts, natsTest, startNats } from "../support/nats.ts";
import { bridged, COMMANDS, EVENTS, eventually, manage } from "./bridged.ts";

natsTest("the server syncs every write", async () => {
  const [port] = freePorts(1);
  await using _nats = await startNats({ edit: (text) => `${text}\nhttp: 127.0.0.1:${port}\n` });
  const { config } = await (await fetch(`http://127.0.0.1:${port}/jsz`)).json();
  assert.equal(config.sync_always, true);
});

natsTest("an application can read the streams, and work on commands", async () => {
  await using t = await bridged();
  const app = await manage(t.nats, "app");
  const payload = { command_id: "k1", command: "run" };
  await t.root.publish({
    event_type: "command.requested",
    destination_conductor_id: "c1",
    payload,
  });
  await t.root.say("a");
  await app.holds(["a"]);
  const reader = await app.client.consumers.get(EVENTS);
  assert.equal((await reader.next()).json<{ payload }>().payload.text, "a");

  await app.consumers.add(COMMANDS, { durable_name: "workers", ack_policy: "explicit" });
  const command = await (await app.client.consumers.get(COMMANDS, "workers")).next();
  assert.deepEqual(command.json<{ payload }>().payload, payload);
  assert.ok(await command.ackAck());
  await eventually(async () => (await app.read(COMMANDS)).length === 0);
});

natsTest("an application cannot write to a stream, or change one", async () => {
  await using t = await bridged();
  const app = await manage(t.nats, "app");
  await t.root.say("a");
  await app.holds(["a"]);
  const subject = t.root.subject("thread.t1.event.chat.message");
  for (
    const attempt of [
      () => app.client.publish(subject, "{}"),
      () => app.streams.add({ name: "MINE", subjects: ["ol.v1.tenant.acme.workspace.new.>"] }),
      () => app.streams.update(EVENTS, { max_age: 3600e9 * 3 }),
      () => app.streams.purge(EVENTS),
      () => app.streams.deleteMessage(EVENTS, 1),
      () => app.streams.delete(EVENTS),
    ]
  ) await assert.rejects(attempt, /Permissions Violation/i);

  // An answer that is addressed to a stream's subject stays in the application's own account.
  const answers = app.connection.subscribe(subject, { callback() {} });
  const envelope = await t.root.envelope({ payload: { role: "human", text: "b" } });
  app.connection.publish("countersign.publish", JSON.stringify(envelope), { reply: subject });
  await eventually(() => answers.getReceived() === 2);
  await t.root.say("c");
  await app.holds(["a", "b", "c"]);
  assert.equal((await app.read(EVENTS)).length, 3);

  const { connect } = await import("@nats-io/transport-node");
  await assert.rejects(connect({ servers: t.nats.options.servers }), /Authorization/);
});
