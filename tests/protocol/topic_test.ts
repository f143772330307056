import assert from "node:assert/strict";
import * as fc from "fast-check";
import { TopicSecret } from "../../client/topics/secret.ts";
import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { sealChunk } from "../../protocol/topic/chunk.ts";
import {
  blockFromContent,
  childIds,
  decodeBlockContent,
  decodeEvent,
  encodeBlockContent,
  encodeEvent,
  EventCipher,
  gapsIn,
  idText,
  inspectBlock,
  inspectEvent,
  openCommit,
  openObject,
  parseId,
  parseRefresh,
  regenerate,
  Sealer,
  sealObject,
  sourceOf,
  splitBlocks,
  splitEvents,
  verifyEvent,
} from "../../protocol/topic/mod.ts";
import { sourceOfContents } from "../../protocol/topic/object.ts";

const random = (length = 32) => crypto.getRandomValues(new Uint8Array(length));
const ref = () => ({ id: random(), key: random() });
const joined = (parts) => Uint8Array.from(parts.flatMap((part) => [...part]));
const contents = ({ blocks }) => sourceOfContents(blocks.map(({ content }) => content));
const KEY = random();
const keys = await TopicSecret.generate().writeKeys();
const sealer = await Sealer.create(keys);
const cipher = new EventCipher(keys, sealer.publisher);
const seal = (parents, body = random(50)) =>
  sealer.commit({ parents, body: sealObject(body, KEY) });
const sample = await seal([ref(), ref()]);

Deno.test("an id has one spelling, which reverses its bytes", () => {
  const raw = Uint8Array.from({ length: 32 }, (_, i) => i === 0 ? 255 : 0);
  assert.equal(idText(raw), `${"A".repeat(41)}P8A`);
  assert.deepEqual(parseId(idText(raw)), raw);
  const zeros = "A".repeat(42);
  for (const text of ["", zeros, `${zeros}AB`, `${zeros}BA`, `+${zeros}A`, `${zeros}AA\n`]) {
    assert.throws(() => parseId(text), { code: "bad_identifier" });
  }
});

Deno.test("a sealed commit shows its parents to anyone, and its body to the secret's holder", async () => {
  for (const [parentCount, size] of [[0, 0], [1, 10], [2, 60_000], [100, 10], [500, 10]]) {
    const parents = Array.from({ length: parentCount }, ref);
    const body = random(size);
    const event = inspectEvent(await seal(parents, body));
    assert.deepEqual(event.parents, parents.map(({ id }) => idText(id)));
    assert.ok(await verifyEvent(event));
    assert.deepEqual(openObject(openCommit(event, cipher).body, sourceOf(event.blocks), 1e6), body);
    assert.throws(() => openCommit(event, new EventCipher(keys, random())), Refusal);
  }
});

Deno.test("a header in blocks of its own must travel with its event", async () => {
  const event = decodeEvent(await seal(Array.from({ length: 500 }, ref)));
  assert.equal(decodeBlockContent(event.blocks[0].content).header.kind, "id");
  const bare = encodeEvent({ ...event, blocks: event.blocks.slice(0, 1) });
  assert.throws(() => inspectEvent(bare), /lacks block/);
});

Deno.test("a stripped event regenerates to the very same bytes", async () => {
  const events = [sample, await seal([], random(20_000)), await sealer.certificate(ref())];
  for (const bytes of splitEvents(joined(events))) {
    const { stripped, blocks } = inspectEvent(bytes);
    assert.deepEqual(gapsIn(stripped), blocks.map(({ id }) => id));
    assert.deepEqual(regenerate(stripped, sourceOf(blocks)), events.shift());
  }
  assert.equal(events.length, 0);
});

Deno.test("seq is exact up to 2^64 - 1", () => {
  const seq = 2n ** 64n - 1n;
  assert.equal(inspectEvent(encodeEvent({ ...decodeEvent(sample), seq })).seq, seq);
});

Deno.test("a certificate refresh has no blocks, and carries an encrypted reference", async () => {
  const certificate = ref();
  const bytes = await sealer.certificate(certificate);
  const event = inspectEvent(bytes);
  assert.deepEqual([event.certificate, event.blocks, event.parents], [true, [], []]);
  assert.deepEqual(cipher.openCertificate(event.seq, event.key), certificate);
  assert.ok(!bytes.toHex().includes(certificate.id.toHex()));
  for (const change of [{ key: random() }, { fileIds: [random()] }]) {
    const changed = encodeEvent({ ...decodeEvent(bytes), ...change });
    assert.throws(() => inspectEvent(changed), { code: "malformed_event" });
  }
});

Deno.test("an event cut anywhere, or followed by a byte, is malformed", () => {
  for (let length = 0; length < sample.length; length++) {
    assert.throws(() => inspectEvent(sample.subarray(0, length)), { code: "malformed_event" });
  }
  assert.throws(() => inspectEvent(joined([sample, [0]])), { code: "malformed_event" });
});

Deno.test("an event with any byte changed is refused or fails its signatures", async () => {
  for (let at = 0; at < sample.length; at++) {
    const changed = sample.with(at, sample[at] ^ 1 << at % 8);
    const accepted = await Promise.try(() => verifyEvent(inspectEvent(changed))).catch((error) => {
      assert.match(error.code, /^(malformed_event|too_large)$/);
      return false;
    });
    assert.equal(accepted, false, `byte ${at}`);
  }
});

Deno.test("keys of small order, for which anyone can sign, verify nothing", async () => {
  const identity = new Uint8Array(32).with(0, 1);
  const forged = joined([identity, new Uint8Array(32)]);
  const fields = { topic: identity, publisher: identity, topicSig: forged, publisherSig: forged };
  assert.ok(!await verifyEvent(inspectEvent(encodeEvent({ ...decodeEvent(sample), ...fields }))));
});

Deno.test("an object of any size comes back from blocks that keep to their ceiling", () => {
  const sizes = fc.oneof(
    fc.integer({ min: 4070, max: 4100 }),
    fc.integer({ min: 0, max: 600_000 }),
  );
  fc.assert(
    fc.property(sizes, (size) => {
      const bytes = Uint8Array.from({ length: size }, (_, i) => i % 251);
      const object = sealObject(bytes, KEY);
      assert.ok(object.blocks.every(({ content }) => blockFromContent(content).length <= 4096));
      assert.deepEqual(openObject(object, contents(object), 1e6), bytes);
    }),
    { seed: 1, numRuns: 20 },
  );
});

Deno.test("equal pieces are one block under one convergence key, and differ under another", () => {
  const zeros = new Uint8Array(4084 * 10);
  const { id, blocks: [root, leaf, ...others] } = sealObject(zeros, KEY);
  assert.deepEqual([childIds(root.content), others], [Array(10).fill(idText(leaf.id)), []]);
  assert.notDeepEqual(sealObject(zeros, random()).id, id);
});

Deno.test("a few blocks that stand for a vast tree are refused, as an object or as a header", () => {
  const blocks = [sealChunk({ data: new Uint8Array() }, KEY)];
  for (let i = 0; i < 20; i++) {
    blocks.unshift(sealChunk({ children: Array(50).fill(blocks[0]) }, KEY));
  }
  assert.throws(() => openObject(blocks[0], contents({ blocks }), 100_000), { code: "too_large" });

  const root = sealChunk({ data: random() }, KEY, () => ({ kind: "id", id: blocks[0].id }));
  const event = {
    ...decodeEvent(sample),
    blocks: [{ ...root, headerKey: blocks[0].key }, ...blocks],
  };
  assert.throws(() => inspectEvent(encodeEvent(event)), { code: "too_large" });
});

Deno.test("a block's id leaves out its header key", () => {
  const { id, content } = sealChunk({ data: random() }, KEY);
  const both = splitBlocks(joined([blockFromContent(content), blockFromContent(content, KEY)]));
  assert.deepEqual(both.map(inspectBlock), [
    { id: idText(id), content, headerKey: undefined },
    { id: idText(id), content, headerKey: KEY },
  ]);
});

Deno.test("a block or a request past its limit is too large", () => {
  const block = (size) =>
    blockFromContent(
      encodeBlockContent({
        header: { kind: "none" },
        children: [],
        encrypted: new Uint8Array(size),
      }),
    );
  assert.equal(splitBlocks(block(LIMITS.blockBytes - 8))[0].length, LIMITS.blockBytes);
  assert.throws(() => splitBlocks(block(LIMITS.blockBytes - 7)), { code: "too_large" });
  const many = Array(LIMITS.requestItems).fill(block(0));
  assert.equal(splitBlocks(joined(many)).length, LIMITS.requestItems);
  assert.throws(() => splitBlocks(joined([...many, block(0)])), { code: "too_large" });
});

Deno.test("a topic refresh has exactly its six fields", () => {
  const id = idText(random());
  const refresh = {
    kind: "topic_refresh",
    tenant_id: "acme",
    workspace_id: "notes",
    topic: id,
    heads: [id],
    signature: "A".repeat(86),
  };
  assert.deepEqual(parseRefresh(refresh), refresh);
  const changes = [
    { kind: "root" },
    { heads: [] },
    { heads: ["x"] },
    { topic: undefined },
    { more: 1 },
  ];
  for (const value of [null, [], ...changes.map((change) => ({ ...refresh, ...change }))]) {
    assert.throws(() => parseRefresh(value), { code: "schema_violation" });
  }
  const heads = Array(LIMITS.knownHeads + 1).fill(id);
  assert.throws(() => parseRefresh({ ...refresh, heads }), { code: "too_large" });
});
