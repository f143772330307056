import assert from "node:assert/strict";
import { concatBytes } from "@noble/hashes/utils.js";
import { Signer, TopicIntegrityError, TopicSecret } from "../../client/mod.ts";
import { claimPublisher } from "../../client/topics/author.ts";
import { encodeMetadata } from "../../client/topics/metadata.ts";
import { encodeTransaction, Sealer, sealObject, splitEvents } from "../../protocol/topic/mod.ts";
import { integration } from "../support/permissions.ts";
import { encode, noise, setting, texts, until } from "./support.ts";

const fault = (code, more = {}) => ({ name: "TopicIntegrityError", code, ...more });
const without = (index) => (answer) => concatBytes(...splitEvents(answer).toSpliced(index, 1));

async function written(s, ...texts) {
  const topic = await s.direct.open();
  for (const text of texts) await topic.commit(encode(text));
  await topic.flush();
  return topic;
}

async function sealed(keys, metadata = undefined) {
  const body = sealObject(encodeTransaction(encode("planted")), noise(32));
  return await (await Sealer.create(keys)).commit({ parents: [], body, metadata });
}

integration(
  "a changed byte or a cut answer is a typed error, and an honest answer mends it",
  async () => {
    await using s = await setting();
    const reader = await s.linked.open((await written(s, "genuine")).secret.readOnly);
    for (let at = 0; at < 550; at += 32) {
      s.link.edit.sync = (answer) => answer.with(at, answer[at] ^ 1);
      await assert.rejects(reader.sync(), TopicIntegrityError);
    }
    s.link.edit.sync = (answer) => answer.subarray(0, -1);
    await assert.rejects(reader.sync(), fault("malformed_event"));
    assert.deepEqual(reader.commits, []);
    s.link.edit = {};
    await reader.sync();
    assert.deepEqual(texts(reader), ["genuine"]);
  },
);

integration(
  "another topic's event, or one made with the read-only secret, is refused",
  async () => {
    await using s = await setting();
    const { secret } = await written(s, "genuine");
    const reader = await s.linked.open(secret.readOnly);
    const other = await TopicSecret.generate().writeKeys();
    const byReader = { ...reader.secret.readKeys, privateKey: other.privateKey };
    for (const [keys, code] of [[other, "wrong_topic"], [byReader, "invalid_signature"]]) {
      const event = await sealed(keys);
      s.link.edit.sync = () => event;
      await assert.rejects(reader.sync(), fault(code));
    }
    assert.deepEqual(reader.commits, []);
  },
);

integration("a writer cannot pass a commit off under another's name", async () => {
  await using s = await setting();
  const genuine = await written(s, "genuine");
  const signer = await Signer.from(s.broker.credential);
  const author = await claimPublisher(signer, genuine.id, genuine.commits[0].publisher);
  const metadata = encodeMetadata({ seq: 1, time: 0, parents: [], author });
  const event = await sealed(await genuine.secret.writeKeys(), metadata);
  s.link.edit.sync = () => event;
  const reader = await s.linked.open(genuine.secret.readOnly);
  await assert.rejects(reader.sync(), fault("invalid_signature", { message: /author/ }));
});

integration("a withheld parent is named, even beside a snapshot", async () => {
  await using s = await setting();
  const writer = await written(s, "hidden");
  await writer.snapshot(encode("state"));
  const withheld = await writer.commit(encode("withheld"));
  await writer.commit(encode("orphan"));
  await writer.flush();

  const reader = await s.linked.open(writer.secret.readOnly);
  s.link.edit.sync = without(-2);
  await assert.rejects(reader.sync(), fault("missing_parents", { missing: [withheld.id] }));
  assert.deepEqual(texts(reader), ["state"]);
  s.link.edit = {};
  await reader.sync();
  assert.deepEqual(texts(reader), ["state", "withheld", "orphan"]);
});

integration("a bad event on the live stream is reported, and ends the subscription", async () => {
  await using s = await setting();
  const event = await sealed(await TopicSecret.generate().writeKeys());
  const events = [event.toBase64({ alphabet: "base64url" })];
  const server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    async (request) => {
      const [{ id }] = (await request.json()).topics;
      return new Response(`${JSON.stringify({ type: "topic_events", id, events })}\n`);
    },
  );
  await using _ = server;
  const reader = await s.device(`http://127.0.0.1:${server.addr.port}`).open(undefined, {
    live: true,
  });
  await until(() => s.errors.length > 0);
  assert.deepEqual([s.errors[0].code, reader.commits], ["wrong_topic", []]);
  assert.equal(reader.status.connection, "offline");
});

integration("a commit leaves the outbox only with a receipt that names it", async () => {
  await using s = await setting();
  s.link.edit.events = () => encode(`{"results": []}`);
  const topic = await s.linked.open();
  await topic.commit(encode("kept"));
  await assert.rejects(topic.flush(), fault("false_receipt"));
  assert.equal(topic.status.unsent, 1);
});

integration("a changed block ends a download with a typed error", async () => {
  await using s = await setting();
  const topic = await s.linked.open();
  const { stream } = await topic.download(await topic.upload(noise(5000)));
  s.link.edit.get = (answer) => answer.with(4000, answer[4000] ^ 1);
  await assert.rejects(stream.getReader().read(), fault("missing_blocks"));
});

integration("a writer's commit that does not decrypt cannot prevent a rotation", async () => {
  await using s = await setting();
  const old = await written(s, "genuine");
  const body = await sealed({ ...await old.secret.writeKeys(), branchSecret: noise(32) });
  await s.direct.connection.json("POST", `workspaces/notes/topics/${old.id}/events`, { body });
  await assert.rejects(old.sync(), fault("malformed_event"));
  const next = await s.direct.topics.rotate(old, { onError: (error) => s.errors.push(error) });
  assert.deepEqual([texts(next), s.errors.length], [["genuine"], 1]);
  await next.close();
});
