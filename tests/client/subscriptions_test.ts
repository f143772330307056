import assert from "node:assert/strict";
import { connect } from "../../client/client.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";

const say = (client, text, workspace_id = "ops") =>
  client.publish("chat.message", { role: "human", text }, { thread_id: "main", workspace_id });

function listen(client, wanted = {}, options = {}) {
  const subject = "ol.v1.tenant.*.workspace.*.thread.>";
  return client.connection.subscriptions.subject({ workspace: "ops", subject, ...wanted }, options);
}

/** The texts of the next so many messages. The subscription stays open. */
async function take(lines, count) {
  const texts = [];
  while (texts.length < count) {
    for (const item of (await lines.next()).value.items) texts.push(item.envelope.payload.text);
  }
  return texts;
}

integration("subscriptions come and go, and the others get each event once", async () => {
  await using broker = await startBroker();
  await using client = await connect(broker);
  const steady = listen(client);
  for (const text of ["a", "b", "c"]) {
    const passing = listen(client, { offset: "now" });
    await passing.next();
    await say(client, text);
    assert.deepEqual(await take(passing, 1), [text]);
    await passing.return(undefined);
    assert.deepEqual(await take(steady, 1), [text]);
  }
});

integration("a subscription resumes after a restart, and reports the outage", async () => {
  await using broker = await startBroker();
  await using client = await connect(broker);
  const statuses = [];
  const lines = listen(client, {}, { onStatus: (status) => statuses.push(status) });
  await say(client, "before");
  assert.deepEqual(await take(lines, 1), ["before"]);
  await broker.restart();
  await say(client, "after");
  assert.deepEqual(await take(lines, 1), ["after"]);
  assert.deepEqual(statuses, ["connecting", "connected", "offline", "connected"]);
});

integration("a refused subscription spoils no other, and a revocation ends them all", async () => {
  await using broker = await startBroker();
  await using root = await connect(broker);
  const credential = await root.delegate({ capabilities: ["event.read"], workspaces: ["ops"] });
  await using reader = await connect({ url: broker.url, credential });
  await say(root, "hello");
  const allowed = listen(reader);
  const [texts] = await Promise.all([
    take(allowed, 1),
    assert.rejects(listen(reader, { workspace: "hr" }).next(), { code: "subject_authorisation" }),
  ]);
  assert.deepEqual(texts, ["hello"]);
  await root.revoke({ delegationId: credential.delegation_chain[0] });
  await assert.rejects(take(allowed, 1), { code: "key_compromised" });
});

integration("a reader that stops holds up no other, and misses nothing", async () => {
  await using broker = await startBroker();
  await using client = await connect(broker);
  const slow = listen(client);
  await slow.next();
  const texts = Array.from({ length: 12 }, (_, n) => String(n).padEnd(1_000_000));
  await Promise.all(texts.map((text) => say(client, text)));
  await say(client, "prompt", "other");
  assert.deepEqual(await take(listen(client, { workspace: "other" }), 1), ["prompt"]);
  assert.deepEqual((await take(slow, 12)).map(Number), texts.map(Number));
});

integration("a subscription outlives its delegation when that can be renewed", async () => {
  await using broker = await startBroker();
  await using root = await connect(broker);
  const renewed = Promise.withResolvers<void>();
  let asked = 0;
  await using reader = await connect({
    url: broker.url,
    credential() {
      if (++asked === 2) renewed.resolve();
      return root.delegate({ capabilities: ["event.read"], ttlMs: asked === 1 ? 1000 : 60_000 });
    },
  });
  const texts = take(listen(reader), 1);
  await renewed.promise;
  await say(root, "still here");
  assert.deepEqual(await texts, ["still here"]);
});

integration("closing the connection ends a waiting loop without an error", async () => {
  await using broker = await startBroker();
  const client = await connect(broker);
  const lines = listen(client);
  await lines.next();
  const rest = Array.fromAsync(lines);
  await client.close();
  assert.deepEqual(await rest, []);
});
