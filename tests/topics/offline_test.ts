import assert from "node:assert/strict";
import { ConnectionError, delegate, TopicSecret } from "../../client/mod.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";
import { encode, filesHolding, setting, texts, until } from "./support.ts";

const many = (topic, count, name) =>
  Promise.all(Array.from({ length: count }, (_, i) => topic.commit(encode(`${name} ${i}`))));

integration(
  "commits made offline outlive the run, encrypted, and are sent on reconnecting",
  async () => {
    await using s = await setting();
    s.link.cut();
    const first = await s.linked.open(undefined, { storage: s.disk(), live: true });
    const { readWrite, readOnly } = first.secret;
    await many(first, 3, "written offline");
    await assert.rejects(first.flush(), ConnectionError);
    await first.close();
    assert.deepEqual(filesHolding(s.folder, ["written offline", readWrite, readOnly]), []);

    const second = await s.linked.open(readWrite, { storage: s.disk(), live: true });
    assert.deepEqual([second.commits, second.status.unsent], [first.commits, 3]);
    const reader = await s.direct.open(readOnly, { live: true });
    s.link.mend();
    await until(() => reader.commits.length === 3 && second.status.unsent === 0);
    await second.close();
    assert.equal((await s.linked.open(readWrite, { storage: s.disk() })).status.unsent, 0);
    assert.deepEqual(s.errors, []);
  },
);

integration("closing says so when an outbox in memory would be lost", async () => {
  await using s = await setting();
  s.link.cut();
  const topic = await s.linked.open();
  await topic.commit(encode("only here"));
  await assert.rejects(topic.close(), ConnectionError);
  await assert.rejects(topic.commit(encode("too late")), /closed/);
});

integration("closing all topics first sends what is only in memory", async () => {
  await using s = await setting();
  const topic = await s.linked.open();
  void many(topic, 20, "not awaited");
  await s.linked.topics.close();
  const fresh = await s.direct.open(topic.secret.readOnly);
  await fresh.sync();
  assert.deepEqual([fresh.commits.length, topic.closed.aborted], [20, true]);
});

integration("catching up costs the difference when both sides have moved on", async () => {
  await using s = await setting();
  const away = await s.linked.open();
  await many(away, 200, "shared");
  await away.flush();
  const other = await s.direct.open(away.secret.readWrite);
  await other.sync();
  s.link.cut();
  await Promise.all([many(away, 150, "away"), many(other, 3, "other")]);
  await other.flush();

  s.link.mend();
  await away.sync();
  assert.equal(away.commits.length, 353);
  assert.ok(s.link.bytes("sync", "down") < 4 * 800, "three events, and no more");
});

integration("a live reader misses nothing across a broker's restart", async () => {
  await using s = await setting();
  const writer = await s.linked.open();
  const connections = [];
  const onStatus = ({ connection }) => connections.push(connection);
  const reader = await s.linked.open(writer.secret.readOnly, { live: true, onStatus });
  await writer.commit(encode("before"));
  await until(() => reader.commits.length === 1);
  await Promise.all([s.broker.restart(), writer.commit(encode("during"))]);
  await writer.commit(encode("after"));
  await until(() => reader.commits.length === 3 && reader.status.synced);
  assert.deepEqual([texts(reader), s.errors], [["before", "during", "after"], []]);
  assert.ok(connections.includes("offline"));
});

integration("a broker that has lost the history is sent it again", async () => {
  await using s = await setting();
  const topic = await s.linked.open();
  await many(topic, 3, "acknowledged");
  await topic.flush();
  const { tenant, credential } = s.broker;
  await using empty = await startBroker({ roots: [{ tenant, publicKey: credential.x }] });
  s.link.target = empty.url;
  await topic.commit(encode("next"));
  await topic.flush();
  const fresh = await s.linked.open(topic.secret.readOnly);
  await fresh.sync();
  assert.deepEqual(fresh.commits, topic.commits);
});

integration("a refused commit is reported, and stays in the outbox", async () => {
  await using s = await setting();
  const readOnly = await delegate(s.direct.connection, { capabilities: ["topic.read"] });
  const topic = await s.device(s.broker.url, readOnly).open(undefined, { storage: s.disk() });
  await topic.commit(encode("kept"));
  await assert.rejects(topic.flush(), { code: "capability_missing" });
  assert.equal(s.errors[0].code, "capability_missing");
  await topic.close();

  await (await s.direct.open(topic.secret.readWrite, { storage: s.disk() })).flush();
  const fresh = await s.direct.open(topic.secret.readOnly);
  await fresh.sync();
  assert.deepEqual(texts(fresh), ["kept"]);
});

integration("two runs that share a file keep each other's unsent commits", async () => {
  await using s = await setting();
  s.link.cut();
  const { readWrite } = TopicSecret.generate();
  const open = () => s.linked.open(readWrite, { storage: s.disk() });
  const runs = [await open(), await open()];
  await Promise.all(runs.map((run, i) => many(run, 5, `run ${i}`)));
  await runs[0].snapshot(encode("of run 0"));
  await Promise.all(runs.map((run) => run.close()));

  s.link.mend();
  await (await open()).flush();
  const fresh = await s.direct.open(readWrite);
  await fresh.sync();
  assert.deepEqual(texts(fresh), ["of run 0", ...texts(runs[1])]);
});

integration("a process killed while committing loses no commit that had resolved", async () => {
  await using s = await setting();
  s.link.cut();
  const { readWrite } = TopicSecret.generate();
  const script = `
    import { Connection, fileStorage, Topics } from "${import.meta.resolve("../../client/mod.ts")}";
    const [url, credential, secret, path] = JSON.parse(Deno.args[0]);
    const topics = new Topics(new Connection({ url, credential }), "notes");
    const topic = await topics.open(secret, { storage: fileStorage(path), live: false });
    for (;;) console.log((await topic.commit(new Uint8Array(3000))).id);`;
  const input = [s.link.url, s.broker.credential, readWrite, `${s.folder}/device.db`];
  const child = new Deno.Command(Deno.execPath(), {
    args: ["eval", script, JSON.stringify(input)],
    cwd: new URL("../../", import.meta.url),
    stdout: "piped",
  }).spawn();
  let printed = "";
  let killed = false;
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    printed += text;
    if (killed || printed.length < 45 * 100) continue;
    child.kill("SIGKILL");
    killed = true;
  }
  assert.equal((await child.status).signal, "SIGKILL");

  const resolved = printed.match(/\S{44}/g);
  const topic = await s.direct.open(readWrite, { storage: s.disk() });
  assert.deepEqual(topic.commits.slice(0, resolved.length).map(({ id }) => id), resolved);
  await topic.flush();
});

integration("a commit that the device cannot store is neither shown nor sent", async () => {
  await using s = await setting();
  const full = new DOMException("The disk is full.", "QuotaExceededError");
  const store = { load: () => Promise.resolve([]), write: () => Promise.reject(full), close() {} };
  const topic = await s.linked.open(undefined, { storage: () => Promise.resolve(store) });
  await assert.rejects(topic.commit(encode("lost")), full);
  await topic.flush();
  assert.deepEqual([topic.commits, s.link.log], [[], []]);
});
