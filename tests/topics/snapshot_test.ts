import assert from "node:assert/strict";
import { delegate } from "../../client/mod.ts";
import { integration } from "../support/permissions.ts";
import { encode, setting, texts, until } from "./support.ts";

async function commitAll(topic, ...texts) {
  for (const text of texts) await topic.commit(encode(text));
}

integration(
  "a new device fetches the snapshot and what followed, and old copies shrink",
  async () => {
    await using s = await setting();
    const writer = await s.direct.open(undefined, { storage: s.disk() });
    await commitAll(writer, ...Array(30).fill("old"));
    await writer.snapshot(encode("state"));
    await commitAll(writer, "new");
    await writer.flush();

    const fresh = await s.linked.open(writer.secret.readOnly);
    await fresh.sync();
    assert.deepEqual(texts(fresh), ["state", "new"]);
    assert.deepEqual(fresh.commits.map(({ snapshot }) => snapshot), [true, false]);
    assert.ok(s.link.bytes("sync", "down") < 3 * 800, "two events, and no more");

    await writer.close();
    const store = await s.disk()(`notes/${writer.id}`, () => {});
    assert.deepEqual((await store.load()).map(({ id }) => id), fresh.commits.map(({ id }) => id));
    store.close();
  },
);

integration("a commit stored before the snapshot that hides its parent is not lost", async () => {
  await using s = await setting();
  const a = await s.direct.open();
  await commitAll(a, "base");
  await a.flush();
  const b = await s.direct.open(a.secret.readWrite);
  await b.sync();
  await commitAll(b, "concurrent");
  await b.flush();
  await a.snapshot(encode("state"));
  await a.flush();

  for (const live of [false, true]) {
    const fresh = await s.direct.open(a.secret.readOnly, { live });
    const order = [];
    fresh.subscribe(({ snapshot }) => order.push(snapshot));
    await (live ? until(() => fresh.status.synced) : fresh.sync());
    assert.deepEqual([texts(fresh), order], [["state", "concurrent"], [true, false]]);
  }
  assert.deepEqual(s.errors, []);
});

integration("a device that was offline across two refreshes keeps its unsent edits", async () => {
  await using s = await setting();
  const away = await s.linked.open(undefined, { storage: s.disk() });
  await commitAll(away, "base");
  await away.flush();
  s.link.cut();
  await commitAll(away, "unsent 1", "unsent 2");
  await away.close();
  const other = await s.direct.open(away.secret.readWrite);
  await other.sync();
  for (const state of ["first state", "second state"]) {
    await commitAll(other, "replaced");
    await other.snapshot(encode(state));
    await other.flush();
  }

  s.link.mend();
  const back = await s.linked.open(away.secret.readWrite, { storage: s.disk() });
  const fresh = await s.direct.open(away.secret.readOnly);
  for (const topic of [back, other, fresh]) {
    await topic.sync();
    assert.deepEqual(texts(topic), ["second state", "unsent 1", "unsent 2"]);
    assert.equal(topic.heads.length, 2);
  }
});

integration("concurrent snapshots both reach a new device, until one covers them", async () => {
  await using s = await setting();
  const a = await s.direct.open();
  const b = await s.direct.open(a.secret.readWrite);
  for (const [topic, name] of [[a, "a"], [b, "b"]] as const) {
    await commitAll(topic, "replaced");
    await topic.snapshot(encode(`state of ${name}`));
    await topic.flush();
  }
  const fresh = await s.direct.open(a.secret.readWrite);
  await fresh.sync();
  assert.deepEqual(texts(fresh), ["state of a", "state of b"]);
  await fresh.snapshot(encode("merged"));
  await fresh.flush();
  await a.sync();
  assert.deepEqual([texts(a), a.heads], [["merged"], fresh.heads]);
});

integration("a snapshot does not cover a commit that its caller has not been shown", async () => {
  await using s = await setting();
  const topic = await s.direct.open();
  await Promise.all([topic.commit(encode("under way")), topic.snapshot(encode("state"))]);
  assert.deepEqual(texts(topic), ["state", "under way"]);
});

integration(
  "without topic.refresh a snapshot is reported and sent, and holds nothing up",
  async () => {
    await using s = await setting();
    const capabilities = ["topic.read", "topic.write"];
    const limited = s.device(s.broker.url, await delegate(s.direct.connection, { capabilities }));
    const topic = await limited.open();
    await commitAll(topic, "old");
    await topic.snapshot(encode("state"));
    await commitAll(topic, "new");
    await topic.flush();
    assert.deepEqual(s.errors.map(({ code }) => code), ["capability_missing"]);
    const fresh = await s.direct.open(topic.secret.readOnly);
    await fresh.sync();
    assert.deepEqual(texts(fresh), ["state", "new"]);
  },
);
