// What other implementations made, through a real broker.
import assert from "node:assert/strict";
import { syncMessageFromJson, validateSyncMessage } from "../../protocol/log/mod.ts";
import { idText } from "../../protocol/topic/mod.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { readChain } from "../support/chain.ts";
import { BINARY, joined } from "../support/dag.ts";

const DATA = new URL("../../../shared/data/", import.meta.url);
const load = (path) => JSON.parse(Deno.readTextFileSync(new URL(path, DATA)));
const id = (hex) => idText(Uint8Array.fromHex(hex));
const decoded = (items) => items.map(({ hex }) => ({ bytes: Uint8Array.fromHex(hex) }));

Deno.test("a batch that AppCore wrote has the events_hash that we compute", () => {
  const [{ message }] = load("sync-message/canonical-history-v1.json").batches;
  validateSyncMessage(syncMessageFromJson(message));
  assert.throws(() => validateSyncMessage(syncMessageFromJson({ ...message, events: [[2]] })));
});

Deno.test("NextGraph's 110 events sync back byte for byte after a restart, with its heads", async () => {
  const { events, blocks, topics } = load("topic-events.json");
  assert.equal(events.length, 110);
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const path = (topic) => `workspaces/ops/topics/${id(topic)}`;

  assert.deepEqual(await root.ok("POST", "workspaces/ops/blocks", joined(decoded(blocks))), {
    ids: blocks.map((block) => id(block.id)),
  });
  for (const event of events) {
    const { results } = await root.ok(
      "POST",
      `${path(event.topic)}/events`,
      Uint8Array.fromHex(event.hex),
    );
    assert.deepEqual([results[0].commit_id, results[0].duplicate], [id(event.commit_id), false]);
  }
  await broker.restart();

  for (const { topic, heads, events: count } of topics) {
    const state = await root.ok("GET", path(topic));
    assert.deepEqual([state.heads.sort(), state.commits], [heads.map(id).sort(), count]);
    const { bytes } = await root.call("POST", `${path(topic)}/sync`, { known_heads: [] }, BINARY);
    assert.deepEqual(bytes, joined(decoded(events.filter((event) => event.topic === topic))));
  }
  assert.equal(
    (await readChain(root)).records.filter(({ kind }) => kind === "topic_event").length,
    110,
  );
});

Deno.test("the signing vectors pass the broker's checks, and are served as they were signed", async () => {
  const vectors = load("envelopes/signing/vectors.json").map(({ envelope }) => envelope);
  const publicKey = load("envelopes/signing/key.json").public_key_base64url;
  // Some have an expiry, so they are published on the day that they were made.
  let clock = () => Date.parse("2026-07-26T12:05:00.000Z");
  await using broker = await startBroker({
    clock: () => clock(),
    roots: (["tenant", "saas-attested"] as const).map((trustDomain) => ({
      tenant: "acme",
      trustDomain,
      publicKey,
    })),
  });
  const root = await Api.of(broker);
  const answers = (await root.sendLines(vectors)).body;
  clock = Date.now;
  // Two of the vectors resolve one permission.
  assert.deepEqual(answers.map(({ code }) => code).filter(Boolean), ["already_resolved"]);
  const served = await root.ok("GET", "workspaces/platform/events");
  assert.deepEqual(
    served.filter((one) => one.signer_key_id === vectors[0].signer_key_id),
    vectors.filter((_, index) => !answers[index].code),
  );
});
