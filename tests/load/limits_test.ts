import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { MemoryBudget, OUTFLOW, SMALL_BYTES } from "../../actors/memory.ts";
import { paced } from "../../http/paced.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { idText } from "../../protocol/topic/id.ts";
import { until } from "../faults/campaign.ts";
import { rawRequest } from "../faults/socket.ts";
import { Api, assertRefused, textsOf } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { randomBytes } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";

Deno.test("a large answer arrives whole, wherever its slices cut a character", async () => {
  for (const lead of ["", "a", "ab", "abc"]) {
    for (const text of ["💥".repeat(SMALL_BYTES), "a".repeat(SMALL_BYTES - 3) + "💥".repeat(9)]) {
      const first = lead + text;
      const bytes = [Buffer.from(lead), Buffer.from(text)];
      const chunks = ReadableStream.from(["", bytes, [lead, "", text], first, ["e", "nd"]]);
      const body = paced(chunks[Symbol.asyncIterator](), { first: [first] });
      assert.ok(await new Response(body).text() === `${first.repeat(4)}end`);
    }
  }
  assert.equal(OUTFLOW.used, 0);
});

Deno.test("tenants take turns at waiting for memory", async () => {
  const rows = [{ size: 2 * SMALL_BYTES }];
  const budget = new MemoryBudget(3 * SMALL_BYTES);
  const order = [];
  await Promise.all([..."aaaab"].map(async (tenant) => {
    using _room = await budget.roomFor(tenant, rows);
    order.push(tenant);
  }));
  assert.equal(order.join(""), "aabaa");
});

integration("a body past the limit is refused, whether it says so or not", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  using declared = await rawRequest(root, "POST", "/v1/events", {
    length: LIMITS.requestBytes + 1,
  });
  assert.equal(await declared.status(), 413);

  const body = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1e6)) });
  const endless = new Request(`${broker.url}/v1/events`, { method: "POST", body });
  assert.equal((await broker.service.fetch(endless)).status, 413);
});

integration("a sender that stalls loses its room to one that needs it", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const { promise: wantsMore, resolve } = Promise.withResolvers();
  const body = new ReadableStream(
    { start: (stream) => stream.enqueue(new Uint8Array(4e6)), pull: resolve },
    { highWaterMark: 0 },
  );
  const headers = {
    "content-type": "application/x-ndjson",
    "content-length": `${LIMITS.requestBytes}`,
  };
  const answer = broker.service.fetch(
    new Request(`${broker.url}/v1/events`, { method: "POST", headers, body }),
  );
  await wantsMore;
  // A refusal can close the connection under a body that is still being sent.
  await until(() =>
    root.sendLines("\n".repeat(12e6)).then(({ status }) => status === 200, () => false)
  );
  assert.equal((await answer).status, 503);
});

integration("readers that stall are cut off when memory is short, and can resume", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  await root.say("large", { pad: "x".repeat(8e6) });
  const headers = { authorization: `Bearer ${await root.signer.token()}` };
  const url = `${broker.url}/v1/tenants/acme/workspaces/ops/events`;
  // No socket lies between, so an answer that is not read goes nowhere.
  const answers = [];
  for (let count = 0; count < 6; count++) {
    answers.push(await broker.service.fetch(new Request(url, { headers })));
    assert.ok(OUTFLOW.used < 40e6);
  }
  await assert.rejects(answers[0].json(), /stalled/);
  assert.deepEqual(textsOf(await answers.at(-1).json()), ["large"]);
  assert.deepEqual(await root.texts(), ["large"]);
  for (const { body } of answers) await body.cancel().catch(() => {});
  assert.equal(OUTFLOW.used, 0);
});

integration("too many lines at once are shed, and a small request still gets through", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const junk = () =>
    broker.service.fetch(
      new Request(`${broker.url}/v1/events`, {
        method: "POST",
        headers: { "content-type": "application/x-ndjson" },
        body: "x\n".repeat(LIMITS.requestItems),
      }),
    );
  const [answers] = await Promise.all([
    Promise.all(Array.from({ length: 8 }, junk)),
    root.say("hello"),
  ]);
  const [{ status, headers }, body] = [answers.at(-1), await answers.at(-1).json()];
  assertRefused({ status, headers, body }, 503, "overloaded");
  for (const answer of answers.slice(0, -1)) await answer.body.cancel();
  assert.equal((await root.sendLines("x\n".repeat(100))).status, 200);
});

integration("topics that were only touched leave memory", async () => {
  await using broker = await startBroker();
  const headers = { authorization: `Bearer ${await (await Api.of(broker)).signer.token()}` };
  for (let count = 0; count < 4200; count++) {
    const url = `${broker.url}/v1/tenants/acme/workspaces/ops/topics/${idText(randomBytes())}`;
    assert.equal((await broker.service.fetch(new Request(url, { headers }))).status, 200);
  }
  assert.ok(broker.service.broker.topics.size < 4100);
});
