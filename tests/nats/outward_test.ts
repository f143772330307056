import assert from "node:assert/strict";
import { Registry } from "../../protocol/envelope/registry.ts";
import { collectRegistrySource } from "../../protocol/envelope/source.ts";
import { canonicalJson } from "../../protocol/json.ts";
import { BUILD_REGISTRY, reading } from "../protocol/envelope_fixtures.ts";
import { assertRefused } from "../support/api.ts";
import { natsTest } from "../support/nats.ts";
import { addEvents, bridged, EVENTS, eventually, numbered, sayAll } from "./bridged.ts";

const withPayload = (size) => ({ edit: (text) => text.replace("8200KB", size) });
const padded = (bytes) => ({ padding: "x".repeat(bytes) });

natsTest("envelopes reach their subjects in log order, as they were signed", async () => {
  await using t = await bridged();
  const envelope = await t.root.envelope({
    payload: { role: "human", text: "é" },
    ...padded(9000),
  });
  const { offset } = (await t.root.send(envelope)).body;
  await t.root.send(envelope);
  assertRefused(await t.root.send({ ...envelope, event_id: "forged" }), 401, "invalid_signature");
  await Promise.all([sayAll(t.root, numbered(300)), sayAll(t.root, numbered(300, 300))]);
  const texts = await t.root.texts();
  assert.equal(texts.length, 601);
  await t.admin.holds(texts);

  const [first] = await t.admin.read(EVENTS);
  assert.equal(first.subject, t.root.subject("thread.t1.event.chat.message"));
  assert.equal(first.string(), canonicalJson(envelope));
  assert.equal(first.header.get("Nats-Msg-Id"), envelope.event_id);
  assert.equal(first.header.get("Countersign-Offset"), String(offset));
});

natsTest("an outage, even at start-up, blocks no write and loses nothing", async () => {
  await using t = await bridged();
  const [node] = t.nats.nodes;
  await t.root.say("before");
  await node.kill();
  await t.root.say("during");
  await t.broker.restart();
  await t.root.say("started without", padded(2_000_000));
  await t.log.said(/warn: NATS cannot be reached/);
  await node.start();
  await t.admin.holds(["before", "during", "started without"]);
});

natsTest("a lost cursor repeats nothing, even after NATS has forgotten the ids", async () => {
  await using t = await bridged();
  await addEvents(t.admin, t.root, { duplicate_window: 100e6 });
  await sayAll(t.root, ["a", "b"]);
  await t.admin.holds(["a", "b"]);
  await t.broker.restart({ nats: undefined });
  const { database } = t.broker.service.broker;
  await database.transact(
    "test",
    () => Promise.resolve([{ sql: "DELETE FROM bridges", params: [] }]),
  );
  await t.root.say("c");
  await t.nats.nodes[0].kill();
  await t.nats.nodes[0].start();
  await t.broker.restart();
  await t.admin.holds(["a", "b", "c"]);
});

for (const size of [1, 3]) {
  natsTest(`no message overtakes one that a stream of ${size} did not take`, async () => {
    await using t = await bridged({ servers: { size } });
    await eventually(() => addEvents(t.admin, t.root, { max_msg_size: 1200, num_replicas: size }));
    const texts = ["a", "b".repeat(700), "c", "d"];
    await sayAll(t.root, texts);
    await t.log.said(/workspace ops of acme waits for NATS: message size exceeds/);
    await t.root.say("elsewhere", { workspace_id: "other" });
    await t.admin.holds(["elsewhere"], "OL_EVENTS_other");
    await t.admin.holds(["a"]);

    await t.broker.restart();
    await t.root.say("e");
    await eventually(() => t.admin.streams.update(EVENTS, { max_msg_size: -1 }));
    await t.root.say("f");
    await t.admin.holds([...texts, "e", "f"]);
  });
}

natsTest("a backlog arrives once and in order while the stream changes leaders", async () => {
  await using t = await bridged({ servers: { size: 3 }, nats: undefined });
  const texts = numbered(1200);
  await sayAll(t.root, texts);
  await t.broker.restart({ nats: t.nats.options });
  for (const stored of [1, 300, 600, 900]) {
    await eventually(async () => {
      assert.ok((await t.admin.streams.info(EVENTS)).state.messages >= stored);
      return (await t.admin.connection.request(`$JS.API.STREAM.LEADER.STEPDOWN.${EVENTS}`))
        .json().success ?? false;
    });
  }
  await t.admin.holds(texts);
  assert.equal((await t.admin.streams.info(EVENTS)).config.num_replicas, 3);
});

natsTest("what is over max_payload is refused, and the largest that is not arrives", async () => {
  await using t = await bridged({ servers: withPayload("10000") });
  const sized = async (bytes, text) => {
    const fields = { event_id: text.repeat(63), payload: { role: "human", text } };
    const size = canonicalJson(await t.root.envelope({ ...fields, ...padded(0) })).length;
    return await t.root.envelope({ ...fields, ...padded(bytes - size) });
  };
  const lines = [await sized(9744, "a"), await sized(9745, "b"), await sized(9744, "c")];
  const { body } = await t.root.sendLines(lines);
  assert.deepEqual(body.map(({ code }) => code), [undefined, "too_large", undefined]);
  assert.match(body[1].detail, /max_payload/);
  await eventually(async () => {
    const { state } = await t.admin.streams.info(EVENTS, { subjects_filter: ">" });
    return state.subjects?.[t.root.subject("thread.t1.event.chat.message")] === 2;
  });

  await t.nats.nodes[0].kill();
  await t.broker.restart();
  assertRefused(await t.root.send(lines[1]), 413, "too_large");
});

natsTest("a large envelope from before the bridge is reported, and stalls nothing", async () => {
  await using t = await bridged({ servers: withPayload("10000") });
  await t.broker.restart({ nats: undefined });
  const large = await t.root.envelope(padded(20_000));
  await t.root.send(large);
  await t.root.say("after");
  await t.broker.restart();
  await t.admin.holds(["after"]);
  assert.equal((await t.root.send(large)).body.duplicate, true);
  await eventually(async () =>
    (await t.admin.envelopes(EVENTS)).some(({ payload }) =>
      payload.reason === "missing_record" && payload.offending_event_id === large.event_id
    )
  );
});

natsTest("until NATS has once been reached, only what any server takes is accepted", async () => {
  await using t = await bridged({ nats: undefined });
  await t.nats.nodes[0].kill();
  await t.broker.restart({ nats: t.nats.options });
  await t.root.say("small");
  const large = await t.root.envelope(padded(2_000_000));
  assertRefused(await t.root.send(large), 503, "unavailable");
  await t.nats.nodes[0].start();
  await eventually(async () => (await t.root.send(large)).status === 201);
  await t.admin.holds(["small", "hello"]);
});

natsTest("a core event goes over core NATS", async () => {
  const registry = new Registry(await collectRegistrySource(reading(BUILD_REGISTRY)));
  await using t = await bridged({ registry });
  const heard = t.admin.connection.subscribe("presence.>", { max: 1, timeout: 30_000 });
  await t.admin.connection.flush();
  const envelope = await t.root.envelope({
    event_type: "typing",
    source_agent_id: "a1",
    payload: {},
  });
  assert.equal((await t.root.send(envelope)).status, 202);
  const [message] = await Array.fromAsync<{ subject; json() }>(heard);
  assert.deepEqual([message.subject, message.json()], ["presence.a1.typing", envelope]);
});
