import assert from "node:assert/strict";
import { delegate, Signer, TopicSecret } from "../../client/mod.ts";
import { decodeEvent, inspectEvent, splitEvents } from "../../protocol/topic/mod.ts";
import { integration } from "../support/permissions.ts";
import { encode, filesHolding, setting, texts, until } from "./support.ts";

async function eventsOf({ connection }, topic) {
  const request = { json: { known_heads: [] }, headers: { Accept: "application/octet-stream" } };
  const path = `workspaces/notes/topics/${topic.id}/sync`;
  return splitEvents(await (await connection.request("POST", path, request)).bytes());
}

integration("a reader receives commits live and in order, with their authors", async () => {
  await using s = await setting({ store: undefined });
  const capabilities = ["topic.read", "topic.write"];
  const credential = await delegate(s.direct.connection, { capabilities });
  const alice = await s.direct.open();
  const first = await alice.commit(encode("a private first line"));
  await alice.flush();

  const reader = await s.linked.open(alice.secret.readOnly, { live: true });
  const seen = [];
  reader.subscribe((commit) => seen.push(commit));
  await until(() => reader.status.synced);
  const bob = await s.device(s.broker.url, credential).open(alice.secret.readWrite);
  await bob.sync();
  const second = await bob.commit(encode("second"));
  await until(() => seen.length === 2);

  assert.deepEqual(seen, [first, second]);
  assert.deepEqual([second.parents, reader.heads], [[first.id], [second.id]]);
  assert.equal(first.author.publicKey, s.broker.credential.x);
  assert.equal(second.author.keyId, (await Signer.from(credential)).keyId);
  await assert.rejects(reader.commit(encode("no")), { code: "capability_missing" });
  assert.deepEqual([filesHolding(s.broker.dataDir, ["private first"]), s.errors], [[], []]);
});

integration("commits that are not awaited form one line, and share requests", async () => {
  await using s = await setting();
  const topic = await s.linked.open();
  const buffer = new Uint8Array(1);
  const commits = await Promise.all(
    Array.from({ length: 250 }, (_, i) => topic.commit(buffer.fill(i))),
  );
  await topic.flush();
  commits.forEach(({ parents, bytes }, i) =>
    assert.deepEqual([parents, [...bytes]], [i ? [commits[i - 1].id] : [], [i]])
  );
  assert.ok(s.link.log.length < 200);
  assert.equal((await eventsOf(s.direct, topic)).length, 250);
});

integration("a later commit merges concurrent ones", async () => {
  await using s = await setting();
  const a = await s.direct.open();
  const b = await s.direct.open(a.secret.readWrite);
  const sides = [await a.commit(encode("a")), await b.commit(encode("b"))].map(({ id }) => id);
  await b.flush();
  await a.sync();
  assert.deepEqual(a.heads, sides);
  assert.deepEqual((await a.commit(encode("merge"))).parents, sides);
  await assert.rejects(b.commit(encode("x"), { parents: a.heads }), { code: "missing_parents" });
});

integration("the broker cannot tell that two small commits are equal", async () => {
  await using s = await setting();
  const topic = await s.direct.open();
  for (const key of "eee") await topic.commit(encode(key));
  await topic.flush();
  const blocks = (await eventsOf(s.direct, topic)).flatMap((event) => inspectEvent(event).blocks);
  assert.equal(new Set(blocks.map(({ id }) => id)).size, 6);
});

integration("a device restored from a backup never repeats a publisher and seq", async () => {
  await using s = await setting();
  const { readWrite } = TopicSecret.generate();
  const run = async (name, text) => {
    await using topic = await s.direct.open(readWrite, { storage: s.disk(name) });
    await topic.commit(encode(text));
    await topic.flush();
    return topic;
  };
  await run("device", "before");
  await Deno.copyFile(`${s.folder}/device.db`, `${s.folder}/backup.db`);
  await run("device", "after");
  const events = (await eventsOf(s.direct, await run("backup", "restored"))).map(decodeEvent);
  assert.equal(new Set(events.map(({ publisher, seq }) => `${publisher} ${seq}`)).size, 3);
});

integration("certificate refreshes arrive once and in order, and are never heads", async () => {
  await using s = await setting();
  const refs = [1, 2, 3].map(() => ({
    id: TopicSecret.generate().id,
    key: TopicSecret.generate().id,
  }));
  const writer = await s.direct.open(undefined, { storage: s.disk("writer") });
  const { id } = await writer.commit(encode("one"));
  for (const ref of refs.slice(0, 2)) await writer.refreshCertificate(ref);
  await writer.flush();

  const seen = [];
  const options = { storage: s.disk(), onCertificate: (ref) => seen.push(ref) };
  const reader = await s.direct.open(writer.secret.readOnly, { ...options, live: true });
  await until(() => reader.status.synced);
  await writer.refreshCertificate(refs[2]);
  await until(() => seen.length === 3);
  assert.deepEqual([seen, reader.heads], [refs, [id]]);

  await Promise.all([reader.close(), writer.sync()]);
  const again = await s.linked.open(writer.secret.readOnly, { storage: s.disk() });
  await again.sync();
  assert.deepEqual([again.certificate, writer.certificate], [refs[2], refs[2]]);
  assert.equal(s.link.bytes("sync", "down"), 0);
});

integration("rotating keeps the content and shuts the old secret out", async () => {
  await using s = await setting();
  const old = await s.direct.open();
  const base = await old.commit(encode("replaced"));
  await old.commit(encode("concurrent"));
  await old.snapshot(encode("state"), { parents: [base.id] });
  await using next = await s.direct.topics.rotate(old, { live: false });
  await next.commit(encode("after"));
  await old.commit(encode("from the former collaborator"));
  await Promise.all([next.flush(), old.sync()]);

  const kept = await s.direct.open(next.secret.readOnly);
  await kept.sync();
  assert.deepEqual(texts(kept), ["state", "concurrent", "after"]);
  assert.deepEqual(kept.commits[1].parents, [kept.commits[0].id]);
  assert.ok(!texts(old).includes("after"));
});

integration("a listener that throws is reported, and the others still hear", async () => {
  await using s = await setting();
  const topic = await s.direct.open();
  let heard = 0;
  topic.subscribe(() => assert.fail("the application's own"));
  const stop = topic.subscribe(() => heard++);
  await topic.commit(encode("one"));
  stop();
  await topic.commit(encode("two"));
  assert.deepEqual([heard, s.errors.length], [1, 2]);
});
