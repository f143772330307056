// Checks against events and files that the NextGraph engine wrote.

import assert from "node:assert/strict";
import { blake3 } from "@noble/hashes/blake3.js";
import { TopicSecret } from "../../client/topics/mod.ts";
import { Opener } from "../../client/topics/opener.ts";
import { integration } from "../support/permissions.ts";
import { setting } from "../topics/support.ts";
import {
  convergenceKey,
  decodeEvent,
  encodeCommit,
  encodeEvent,
  encodeHeader,
  EventCipher,
  idText,
  inspectBlock,
  inspectEvent,
  openCommit,
  openHeader,
  openObject,
  parseId,
  regenerate,
  sealObject,
  sourceOf,
  verifyEvent,
} from "../../protocol/topic/mod.ts";

const data = JSON.parse(
  Deno.readTextFileSync(new URL("../../../shared/data/topic-events.json", import.meta.url)),
);
const ADD_FILE = 19;
const bytes = (hex) => Uint8Array.fromHex(hex);
const text = (hex) => idText(bytes(hex));
const keysOf = (real) => ({
  topic: bytes(real.topic),
  repoId: bytes(real.repo_id),
  branchId: bytes(real.branch_id),
  branchSecret: bytes(real.branch_secret),
});

Deno.test("ids have NextGraph's text form, and uploaded blocks their recorded ids", () => {
  assert.deepEqual([data.text_forms.length, data.blocks.length], [3, 9]);
  for (const form of data.text_forms) {
    assert.deepEqual([text(form.hex), parseId(form.text).toHex()], [form.text, form.hex]);
  }
  for (const { id, hex } of data.blocks) assert.equal(inspectBlock(bytes(hex)).id, text(id));
});

Deno.test("the 110 events re-encode, verify and regenerate, with their ids and parents", async () => {
  assert.equal(data.events.length, 110);
  for (const real of data.events) {
    const event = inspectEvent(bytes(real.hex));
    assert.equal(encodeEvent(decodeEvent(bytes(real.hex))).toHex(), real.hex);
    assert.equal(regenerate(event.stripped, sourceOf(event.blocks)).toHex(), real.hex);
    assert.ok(await verifyEvent(event));
    assert.deepEqual(
      [event.topic, event.publisher, event.seq, event.id],
      [text(real.topic), text(real.publisher), BigInt(real.seq), text(real.commit_id)],
    );
    assert.deepEqual(event.blocks.map(({ id }) => id), real.block_ids.map(text));
    assert.deepEqual(event.parents, [...real.acks, ...real.nacks].map(text));
    assert.deepEqual(event.fileIds, real.file_ids.map(text));
  }
});

Deno.test("the client opens the 110 events down to their body bytes", async () => {
  for (const real of data.events) {
    const opener = new Opener(TopicSecret.from(TopicSecret.from(keysOf(real)).readOnly), 1e7);
    const event = inspectEvent(bytes(real.hex));
    await opener.verify(event);
    const { commit, key } = await opener.commit(event, () => assert.fail("the body is inline"));
    assert.deepEqual(
      [key.toHex(), commit.bytes.length, blake3(commit.bytes).toHex()],
      [real.commit_key, real.body_length, real.body_blake3],
    );
  }
});

Deno.test("sealing what was opened gives NextGraph's blocks again", () => {
  const zeros = new Uint8Array(32);
  const candidates = data.events.map(keysOf).flatMap(({ repoId, branchSecret }) =>
    [branchSecret, zeros].map((secret) => convergenceKey(repoId, secret))
  );
  let resealed = 0;
  for (const real of data.events) {
    const event = inspectEvent(bytes(real.hex));
    const source = sourceOf(event.blocks);
    const commit = openCommit(event, new EventCipher(keysOf(real), event.publisherKey));
    const fields = openHeader(decodeEvent(bytes(real.hex)).blocks[0], source, 1e6);
    const reseal = (key) => {
      const header = real.has_header ? sealObject(encodeHeader(fields), key) : undefined;
      return sealObject(encodeCommit(commit), key, { header });
    };
    // The data records no convergence keys. For most events, one of these candidates is it.
    const key = candidates.find((key) => reseal(key).id.toHex() === real.commit_id);
    if (!key) continue;
    assert.equal(sealObject(openObject(commit.body, source, 1e7), key).id.toHex(), real.body_id);
    resealed++;
  }
  assert.equal(resealed, 88);
});

integration(
  "a client syncs NextGraph's 20 topics from a broker, and downloads its files",
  async () => {
    await using s = await setting();
    const post = (path, items) =>
      s.direct.connection.json("POST", `workspaces/notes/${path}`, {
        body: bytes(items.map(({ hex }) => hex).join("")),
      });
    await post("blocks", data.blocks);
    const sizes = [];
    for (const { topic: id, heads, events: count } of data.topics) {
      const events = data.events.filter(({ topic }) => topic === id);
      await post(`topics/${text(id)}/events`, events);
      await using topic = await s.direct.topics.open(keysOf(events[0]), { live: false });
      await topic.sync();
      assert.deepEqual([topic.commits.length, topic.heads.sort()], [count, heads.map(text).sort()]);
      // NextGraph's snapshots are named as files too, and are objects of another kind.
      for (
        const file of topic.commits.flatMap(({ bytes, files }) =>
          bytes[3] === ADD_FILE ? files : []
        )
      ) {
        const { type, stream } = await topic.download(file);
        sizes.push(`${type} ${(await new Response(stream).bytes()).length}`);
      }
    }
    assert.deepEqual(sizes.sort(), ["text/plain 2000", "text/plain 3000", "text/plain 3000"]);
  },
);
