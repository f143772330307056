import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { ConnectionError, Signer } from "../../client/mod.ts";
import { integration } from "../support/permissions.ts";
import { say, startRelay, startTeam, texts } from "./agents.ts";

integration("envelopes published together share requests and keep their order", async () => {
  await using team = await startTeam();
  let requests = 0;
  await using relay = startRelay(
    team.broker.url,
    (path) => void (path === "/v1/events" && requests++),
  );
  const client = await team.join(team.broker.credential, { url: relay.url });
  const wanted = Array.from({ length: 4800 }, (_, n) => `${n}`);
  const receipts = await Promise.all(wanted.map((text) => say(client, text)));
  assert.equal(requests, 3);
  assert.deepEqual(receipts.map(({ envelope }) => `${envelope.sequence}`), wanted);
  const stored = await Array.fromAsync(client.read({ thread: "t1" }));
  assert.deepEqual(await texts(stored), wanted);
  assert.deepEqual(stored.map(({ offset }) => offset), receipts.map(({ offset }) => offset));
});

integration("the sequence goes on from the broker's, and a refusal leaves no gap", async () => {
  await using team = await startTeam();
  await say(team.root, "zero");
  const later = await team.join(team.broker.credential);
  await assert.rejects(say(later, "no", { thread_id: "T" }), { name: "BadIdentifierError" });
  assert.equal((await say(later, "one")).envelope.sequence, 1);
});

integration("one bad envelope spoils no other", async () => {
  await using team = await startTeam();
  const { root } = team;
  const outcomes = await Promise.allSettled([
    say(root, "a"),
    // @ts-expect-error: payloads of built-in types are typed
    root.publish("chat.message", { role: "robot", text: "" }),
    root.publish("no.such.type", {}),
    say(root, "\ud800"),
    say(root, "x".repeat(9 << 20)),
    root.publishSigned(" \r\n"),
    root.publishSigned("{"),
    say(root, "b"),
  ]);
  assert.deepEqual(outcomes.map((it) => it.status === "rejected" ? it.reason.code : "stored"), [
    "stored",
    "schema_violation",
    "unknown_event_type",
    "malformed_envelope",
    "too_large",
    "malformed_envelope",
    "malformed_envelope",
    "stored",
  ]);
  assert.deepEqual(await texts(root.read()), ["a", "b"]);
});

integration(
  "what is signed is the payload as it was at the call, with the fields given",
  async () => {
    await using team = await startTeam();
    const payload = { role: "agent" as const, text: "before" };
    const fields = { event_id: "mine", occurred_at: new Date(0), extra: [1] };
    const published = team.root.publish("chat.message", payload, fields);
    payload.text = "after";
    await team.root.flush();
    const [{ envelope }] = await Array.fromAsync(team.root.read());
    assert.deepEqual(envelope, (await published).envelope);
    assert.partialDeepStrictEqual(envelope, {
      ...fields,
      occurred_at: "1970-01-01T00:00:00.000Z",
      correlation_id: "mine",
      payload: { text: "before" },
    });
  },
);

integration("a signed envelope can be forwarded as a file holds it, by any client", async () => {
  await using team = await startTeam();
  const { envelope, offset } = await say(team.root, "line\nbreak");
  const token = await (await Signer.from(team.broker.credential)).token();
  const courier = await team.join(token);
  const saved = `\uFEFF${JSON.stringify(envelope, null, 2).replaceAll("\n", "\r\n")}\r\n`;
  const receipt = { event_id: envelope.event_id, offset, duplicate: true };
  assert.deepEqual(await courier.publishSigned(saved), receipt);
  assert.deepEqual(await courier.publishSigned(envelope), receipt);
  await assert.rejects(say(courier, "mine"), /token cannot sign/);
});

integration("a lost answer is asked for again, and nothing is stored twice", async () => {
  await using team = await startTeam();
  const losses = [new Response(null, { status: 502 }), new Response('{"event_id":')];
  await using relay = startRelay(team.broker.url, async (path, answer) => {
    if (path !== "/v1/events" || losses.length === 0) return;
    await answer.text();
    return losses.shift();
  });
  const client = await team.join(team.broker.credential, { url: relay.url });
  await Promise.all([say(client, "a"), say(client, "b")]);
  assert.equal(losses.length, 0);
  assert.deepEqual(await texts(team.root.read()), ["a", "b"]);
});

integration(
  "an outage that outlasts patience fails the whole queue, and not the client",
  async () => {
    await using team = await startTeam();
    let down = true, attempts = 0;
    await using gate = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
      const { pathname } = new URL(request.url);
      if (down && pathname === "/v1/events" && ++attempts) {
        return new Response(null, { status: 502 });
      }
      const { method, headers, body } = request;
      return fetch(new URL(pathname, team.broker.url), { method, headers, body });
    });
    const url = `http://127.0.0.1:${gate.addr.port}`;
    const client = await team.join(team.broker.credential, { url, giveUpMs: 0 });
    const lost = Array.from({ length: 1100 }, () => say(client, "lost"));
    await Promise.all(lost.map((call) => assert.rejects(call, ConnectionError)));
    assert.equal(attempts, 1);
    down = false;
    assert.equal((await say(client, "back")).envelope.sequence, 0);
  },
);

integration(
  "an envelope that meets an expired delegation is signed again by its successor",
  async () => {
    await using team = await startTeam();
    const grant = { capabilities: ["thread.write"] };
    const { expires_at, ...brief } = await team.root.delegate({ ...grant, ttlMs: 700 });
    const credentials = [brief, await team.root.delegate(grant)];
    const client = await team.join(() => credentials.shift());
    const before = await say(client, "before");
    await sleep(Date.parse(expires_at) - Date.now() + 20);
    const after = await say(client, "after");
    assert.notEqual(after.envelope.signer_key_id, before.envelope.signer_key_id);
    assert.deepEqual(await texts(team.root.read()), ["before", "after"]);
  },
);
