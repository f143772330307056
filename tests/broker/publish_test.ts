import assert from "node:assert/strict";
import { canonicalJson } from "../../protocol/json.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Api, assertRefused, inMs, ndjson } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";

integration("an envelope is served in canonical form, unknown fields included", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const envelope = await root.envelope({
    zzz: { "é": [1e21, "\u0000😀"] },
    aaa: "x".repeat(20_000),
  });
  const { status, body } = await root.send(JSON.stringify(envelope, null, 2));
  assert.equal(status, 201);
  assert.deepEqual(body, { event_id: envelope.event_id, offset: body.offset, duplicate: false });
  await broker.restart();
  assert.equal(
    (await root.call("GET", "workspaces/ops/events")).text,
    `[${canonicalJson(envelope)}]`,
  );
});

integration("however it is spelt, and however late, a retry gets the first receipt", async () => {
  let ahead = 0;
  await using broker = await startBroker({ clock: () => Date.now() + ahead });
  const root = await Api.of(broker);
  const agent = await root.delegate(["thread.write"]);
  const envelope = await agent.envelope();
  const { offset } = (await agent.send(envelope)).body;
  await root.revoke(agent);
  await broker.restart();
  ahead = 400 * 24 * 3600_000;

  const reversed = Object.fromEntries(Object.entries(envelope).reverse());
  const pretty = JSON.stringify(envelope, null, "\t").replaceAll("\n", "\r\n");
  for (
    const spelling of [
      reversed,
      pretty,
      canonicalJson(envelope),
      `\ufeff${canonicalJson(envelope)}`,
      `\ufeff${JSON.stringify(envelope)}\r\n`,
    ]
  ) {
    const { status, body } = await agent.send(spelling);
    assert.deepEqual([status, body.offset, body.duplicate], [200, offset, true]);
  }
  const line = JSON.stringify(envelope);
  const { body } = await agent.sendLines(`\ufeff\r\n${line}\r\n\r\n \t\n${line}`);
  assert.deepEqual(body.map((receipt) => receipt.offset), [offset, offset]);
});

integration(
  "other content under a used event_id is a conflict, but only in that workspace",
  async () => {
    await using broker = await startBroker();
    const root = await Api.of(broker);
    await root.say("first", { event_id: "e1" });
    assertRefused(await root.publish({ event_id: "e1" }), 409, "event_conflict");
    await root.say("elsewhere", { event_id: "e1", workspace_id: "other" });
    assert.deepEqual(await root.texts(), ["first"]);
  },
);

integration("requests that race with one envelope store it once", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const envelope = await root.envelope();
  const answers = await Promise.all(Array.from({ length: 20 }, () => root.send(envelope)));
  assert.equal(answers.filter(({ status }) => status === 201).length, 1);
  assert.equal(new Set(answers.map(({ body }) => body.offset)).size, 1);
});

integration("each kind of bad envelope gets its code, and is not stored", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const good = JSON.stringify(await root.envelope());
  const withMember = (member) => `{${member},${good.slice(1)}`;
  const cases = [
    ["{", 400, "malformed_envelope"],
    ["", 400, "malformed_envelope"],
    [`[${good}]`, 400, "malformed_envelope"],
    [withMember('"sequence":1'), 400, "malformed_envelope"],
    [withMember('"x":"\\ud800"'), 400, "malformed_envelope"],
    [withMember('"x":9007199254740993'), 400, "malformed_envelope"],
    [new Uint8Array([0x22, 0xff, 0x22]), 400, "malformed_envelope"],
    [withMember('"x":1'), 401, "invalid_signature"],
    [withMember(`"x":${"[".repeat(70)}${"]".repeat(70)}`), 413, "too_large"],
    [withMember(`"x":[${"0,".repeat(100_000)}0]`), 413, "too_large"],
    [await root.envelope({ protocol_version: "2.0" }), 422, "unsupported_major"],
    [await root.envelope({ event_type: "chat.whisper" }), 422, "unknown_event_type"],
    [await root.envelope({ payload: { role: "human" } }), 422, "schema_violation"],
    [await root.envelope({ thread_id: "a.b" }), 422, "bad_identifier"],
    [await root.envelope({ occurred_at: inMs(6 * 60_000) }), 422, "clock_skew"],
    [await root.envelope({ expires_at: inMs(-1000) }), 422, "envelope_expired"],
    [await root.envelope({ trust_domain: "saas-attested" }), 403, "trust_domain_not_permitted"],
  ];
  for (const [body, status, code] of cases) assertRefused(await root.send(body), status, code);
  assert.deepEqual(await root.ok("GET", "workspaces/ops/events"), []);
});

integration(
  "a bad line does not spoil the others, and lines keep their order across batches",
  async () => {
    const other = generateCredential("other");
    await using broker = await startBroker({
      verifiers: 2,
      roots: [{ tenant: "other", publicKey: other.x }],
    });
    const root = await Api.of(broker);
    const texts = Array.from({ length: 300 }, (_, index) => `${index} `.padEnd(20_000, "x"));
    const lines = await Promise.all(
      texts.map((text) => root.envelope({ payload: { role: "human", text } })),
    );
    const foreign = await (await Api.of({ url: broker.url, credential: other })).envelope();

    const { status, body } = await root.sendLines(
      `not json\n${ndjson([foreign, ...lines, { ...lines[0], sequence: 7 }])}`,
    );
    assert.equal(status, 200);
    assert.deepEqual(
      [body[0].code, body[1].event_id, body.at(-1).code],
      ["malformed_envelope", foreign.event_id, "invalid_signature"],
    );
    const receipts = body.slice(2, -1);
    assert.deepEqual(
      receipts.map(({ event_id }) => event_id),
      lines.map(({ event_id }) => event_id),
    );
    assert.ok(
      receipts.every(({ offset }, index) => index === 0 || offset > receipts[index - 1].offset),
    );
    assert.deepEqual(await root.texts({ offset: receipts[249].offset }), texts.slice(250));
  },
);

integration("a request past a limit is refused whole", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  assertRefused(
    await root.sendLines(ndjson([await root.envelope()]) + "{}\n".repeat(10_000)),
    413,
    "too_large",
  );
  assertRefused(await root.publish({ pad: "x".repeat(8 * 1024 * 1024) }), 413, "too_large");
  const megabyte = new Uint8Array(1024 * 1024).fill(32);
  const endless = new ReadableStream({ pull: (controller) => controller.enqueue(megabyte) });
  const headers = { "content-type": "application/x-ndjson" };
  const answer = await broker.service.fetch(
    new Request(`${broker.url}/v1/events`, { method: "POST", body: endless, headers }),
  );
  assert.equal(answer.status, 413);
  assert.deepEqual(await root.texts(), []);
});

integration("a conductor's epoch never goes back", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const as = (conductor_epoch, source_conductor_id = "c1") => ({
    source_conductor_id,
    conductor_epoch,
  });
  await root.say("a", as(4));
  await root.say("b", as(5));
  await broker.restart();
  assertRefused(await root.publish(as(4)), 409, "stale_epoch");
  await root.say("c", as(5));
  await root.say("d", as(0, "c2"));
});

integration(
  "the first resolution of a request stands, and after its expiry only `expired` does",
  async () => {
    let ahead = 0;
    await using broker = await startBroker({ clock: () => Date.now() + ahead });
    const root = await Api.of(broker);
    const ask = (interaction_id) =>
      root.publish({
        event_type: "permission.requested",
        expires_at: inMs(60_000),
        payload: { interaction_id, agent_id: "a", tool_name: "bash", on_timeout: "deny" },
      });
    const resolve = (interaction_id, resolution, fields = {}) =>
      root.publish({
        event_type: "permission.resolved",
        payload: { interaction_id, resolution },
        ...fields,
      });
    const pending = async () =>
      (await root.ok("GET", "workspaces/ops/interactions")).pending.map((item) =>
        item.envelope.payload.interaction_id
      );
    await ask("raced");
    await ask("late");
    await resolve("raced", "allowed", { thread_id: "another" });
    assert.deepEqual(await pending(), ["late", "raced"]);

    const answers = await Promise.all([resolve("raced", "allowed"), resolve("raced", "denied")]);
    assert.deepEqual(answers.map(({ status }) => status).sort(), [201, 409]);
    await ask("raced");
    assertRefused(await resolve("raced", "allowed"), 409, "already_resolved");
    assert.deepEqual(await pending(), ["late"]);

    ahead = 61_000;
    assert.deepEqual(await pending(), []);
    assertRefused(await resolve("late", "allowed"), 409, "already_resolved");
    assert.equal((await resolve("late", "expired")).status, 201);
    assertRefused(await resolve("late", "expired"), 409, "already_resolved");
  },
);
