import assert from "node:assert/strict";
import { ndjson, parseLines } from "../support/api.ts";
import { natsTest } from "../support/nats.ts";
import { bridged, eventually } from "./bridged.ts";

const NDJSON = "application/x-ndjson";

async function setUp(options = {}) {
  const t = await bridged(options);
  const { headers } = await import("@nats-io/transport-node");
  const app = await t.nats.connect();
  async function request(body, type?) {
    const about = headers();
    if (type) about.set("content-type", type);
    const reply = await app.request("countersign.publish", body, {
      timeout: 30_000,
      headers: type && about,
    });
    const status = Number(reply.headers.get("Countersign-Status"));
    return { status, type: reply.headers.get("Content-Type"), text: reply.string() };
  }
  async function post(body, type = "application/json") {
    const answer = await t.root.call("POST", "/v1/events", body, { "content-type": type });
    return { status: answer.status, type: answer.headers.get("content-type"), text: answer.text };
  }
  return { ...t, app, request, post };
}

natsTest("a request gets the receipts and refusals of HTTP", async () => {
  await using t = await setUp();
  const envelope = await t.root.envelope();
  const first = await t.request(JSON.stringify(envelope));
  assert.equal(first.status, 201);
  const reader = await t.root.delegate(["event.read"]);
  const cases = [
    [200, envelope],
    [401, { ...envelope, sequence: 99 }],
    [403, await reader.envelope()],
    [409, await t.root.envelope({ event_id: envelope.event_id })],
    [422, await t.root.envelope({ payload: {} })],
    [400, "not an envelope"],
  ];
  for (const [status, value] of cases) {
    const answer = await t.request(JSON.stringify(value));
    assert.equal(answer.status, status);
    assert.deepEqual(answer, await t.post(JSON.stringify(value)));
  }
  assert.deepEqual(await t.request(""), await t.post(""));
  const lines = `\ufeff${ndjson(cases.map(([, value]) => value))}\n`.replaceAll("\n", "\r\n");
  const many = await t.request(lines, NDJSON);
  assert.deepEqual(many, await t.post(lines, NDJSON));
  assert.deepEqual(parseLines(many.text)[0], { ...JSON.parse(first.text), duplicate: true });
  const tooMany = "1\n".repeat(10_001);
  assert.deepEqual(await t.request(tooMany, NDJSON), await t.post(tooMany, NDJSON));
  await t.admin.holds(["hello"]);
});

natsTest("the shipped max_payload carries the largest envelope in and out", async () => {
  await using t = await setUp();
  const size = JSON.stringify(await t.root.envelope({ padding: "" })).length;
  const padding = "x".repeat(8 * 1024 * 1024 - size);
  const text = JSON.stringify(await t.root.envelope({ padding }));
  assert.equal((await t.request(`${text} `)).status, 413);
  assert.equal((await t.request(text)).status, 201);
  const consumer = await eventually(() => t.admin.client.consumers.get("OL_EVENTS_ops"));
  assert.equal((await consumer.next()).data.length, text.length);
});

natsTest("an answer that NATS could not carry is explained", async () => {
  await using t = await setUp({ servers: { edit: (text) => text.replace("8200KB", "10000") } });
  const { status, text } = await t.request("1\n".repeat(1000), NDJSON);
  assert.equal(status, 503);
  assert.match(text, /fewer at a time/);
});

natsTest("requests are served again after an outage, and not by a stopped broker", async () => {
  await using t = await setUp();
  await t.nats.nodes[0].kill();
  await t.nats.nodes[0].start();
  await eventually(() => t.app.rtt());
  const text = JSON.stringify(await t.root.envelope());
  await eventually(async () => (await t.request(text)).status < 300);
  await t.broker.stop();
  await assert.rejects(t.request(text), /no responders/i);
});
