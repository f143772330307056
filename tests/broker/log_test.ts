import assert from "node:assert/strict";
import { Registry } from "../../protocol/envelope/registry.ts";
import { collectRegistrySource } from "../../protocol/envelope/source.ts";
import { canonicalJson, signingBytes } from "../../protocol/json.ts";
import { parsePublicKey } from "../../protocol/keys/key_id.ts";
import { parseSignature, verifySignature } from "../../protocol/keys/signature.ts";
import { encodeSyncMessage, syncMessageToJson } from "../../protocol/log/mod.ts";
import { blockFromContent, sealObject } from "../../protocol/topic/mod.ts";
import { BUILD_REGISTRY, reading, textOf } from "../protocol/envelope_fixtures.ts";
import { Api, assertRefused } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { readChain } from "../support/chain.ts";
import { BINARY, createDag, joined, randomBytes } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";

const buildRegistry = async () =>
  new Registry(await collectRegistrySource(reading(BUILD_REGISTRY))).check();

integration("batches regenerate into one chain, even if the clock goes back", async () => {
  let ahead = 60_000;
  await using broker = await startBroker({ clock: () => Date.now() + ahead });
  const [root, dag] = [await Api.of(broker), await createDag()];
  const envelope = await root.envelope({ large: "é".repeat(10_000) });
  const { offset } = (await root.send(envelope)).body;
  ahead = 0;
  const user = await root.delegate(["topic.write"]);
  const commit = await dag.commit();
  const block = blockFromContent(
    sealObject(randomBytes(20_000), randomBytes(), { blockSize: 32_768 }).blocks[0].content,
  );
  const { results } = await user.ok("POST", `${dag.path}/events`, commit.bytes);
  await user.ok("POST", "workspaces/ops/blocks", block);
  await broker.restart();

  const { batches, records } = await readChain(root);
  assert.deepEqual(records.slice(0, 3).map(({ kind }) => kind), [
    "given_root",
    "node_key",
    "registry",
  ]);
  assert.equal(textOf(records[offset - 1].body), canonicalJson(envelope));
  const attribution = { workspace: "ops", keyId: user.signer.keyId, chain: user.signer.chain };
  assert.deepEqual(records[results[0].offset - 1], {
    kind: "topic_event",
    attribution,
    body: commit.bytes,
  });
  assert.deepEqual(records.find(({ kind }) => kind === "block").body, block);
  assert.deepEqual(
    await root.ok("GET", "batches").then((all) => all.slice(0, batches.length)),
    batches.map(syncMessageToJson),
  );
  const rest = await root.call(
    "GET",
    `batches?after=${batches[0].sequence_end}`,
    undefined,
    BINARY,
  );
  assert.deepEqual(
    rest.bytes,
    joined(batches.slice(1).map((batch) => ({ bytes: encodeSyncMessage(batch) }))),
  );

  const checkpoint = await user.ok("GET", "checkpoint");
  assert.deepEqual(
    [checkpoint.offset, checkpoint.events_hash],
    [records.length, batches.at(-1).events_hash],
  );
  const [node] = (await root.ok("GET", "keys")).nodes;
  assert.ok(
    await verifySignature(
      parsePublicKey(node.public_key),
      signingBytes(checkpoint),
      parseSignature(checkpoint.signature),
    ),
  );
});

integration("another registry takes effect, and leaves stored history readable", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  await root.say("under the built-in registry");
  await broker.restart({ registry: await buildRegistry() });

  assertRefused(await root.publish(), 422, "unknown_event_type");
  const build = { event_type: "build.finished", payload: { pipeline: "nightly" } };
  assertRefused(
    await (await root.delegate(["thread.write"])).publish(build),
    403,
    "capability_missing",
  );
  assert.equal((await (await root.delegate(["build.write"])).publish(build)).status, 201);
  assert.equal(
    (await root.ok("GET", "workspaces/ops/events?subject=ci.acme.ops.nightly.>")).length,
    1,
  );
  assert.deepEqual(await root.texts(), ["under the built-in registry"]);
  assert.equal((await root.ok("GET", "/v1/registry")).events.length, 2);
  assert.equal((await root.ok("GET", "/v1/schemas/text.json")).minLength, 2);
  assert.equal((await readChain(root)).records.filter(({ kind }) => kind === "registry").length, 2);
});

integration("a core event reaches those who may hear it, and is never stored", async () => {
  await using broker = await startBroker({ registry: await buildRegistry() });
  const root = await Api.of(broker);
  const narrow = await root.delegate(["event.read"], { subjects: ["presence.a2.>"] });
  await using all = await root.subscribe({ subjects: [{ workspace: "ops" }] });
  await using some = await narrow.subscribe({ subjects: [{ workspace: "ops" }] });
  await Promise.all([all.next(), some.next()]);

  for (const source_agent_id of ["a1", "a2"]) {
    const envelope = await root.envelope({ event_type: "typing", source_agent_id, payload: {} });
    const { status, body } = await root.send(envelope);
    assert.deepEqual([status, body], [202, { event_id: envelope.event_id }]);
    assert.deepEqual(await all.next(), {
      type: "core",
      id: "0",
      subject: `presence.${source_agent_id}.typing`,
      envelope,
    });
  }
  assert.equal((await some.next()).subject, "presence.a2.typing");
  assert.ok((await readChain(root)).records.every(({ kind }) => kind !== "envelope"));
});
