import assert from "node:assert/strict";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Api, assertRefused } from "../support/api.ts";
import { natsTest } from "../support/nats.ts";
import { addEvents, bridged, COMMANDS, EVENTS, eventually } from "./bridged.ts";

const HOUR = 3600e9;

async function twoTenants(bridge = {}) {
  const credential = generateCredential("globex");
  const t = await bridged({ bridge, roots: [{ tenant: "globex", publicKey: credential.x }] });
  return { ...t, other: await Api.of({ url: t.broker.url, credential }) };
}

natsTest("a workspace's streams are made as the registry says", async () => {
  await using t = await bridged();
  await t.root.say("a");
  await t.admin.holds(["a"]);
  const expected = {
    [EVENTS]: [["audit.>", "conductor.*.result.*.>", "thread.*.event.>"], "limits", 2160 * HOUR],
    [COMMANDS]: [["conductor.*.command.>"], "workqueue", 24 * HOUR],
  } as const;
  for (const [name, [subjects, retention, maxAge]] of Object.entries(expected)) {
    const { config: c } = await t.admin.streams.info(name);
    assert.deepEqual(
      [c.subjects, c.retention, c.max_age, c.discard, c.duplicate_window, c.storage],
      [subjects.map((rest) => t.root.subject(rest)), retention, maxAge, "old", 2 * HOUR, "file"],
    );
  }
  assert.deepEqual(t.log.lines.filter((line) => !line.startsWith("info")), []);
});

natsTest("a stream that differs is reported and left as it is", async () => {
  await using t = await bridged();
  const { config } = await addEvents(t.admin, t.root, { max_age: HOUR });
  await t.root.say("a");
  await t.admin.holds(["a"]);
  await t.log.said(/warn: The NATS stream OL_EVENTS_ops is used as it is: max_age is/);
  assert.deepEqual((await t.admin.streams.info(EVENTS)).config, config);
});

natsTest("a stream that cannot serve holds its workspace back until it is mended", async () => {
  await using t = await bridged();
  await addEvents(t.admin, t.root, { subjects: [t.root.subject("audit.>")] });
  await t.root.say("a");
  await t.log.said(/error: .*OL_EVENTS_ops lacks the subjects .*thread/);
  await t.admin.streams.delete(EVENTS);
  await t.admin.holds(["a"]);
});

natsTest("more replicas than servers is reported", async () => {
  await using t = await bridged({ bridge: { replicas: 3 } });
  await t.root.say("a");
  await t.log.said(/error: .*NATS will not create the stream OL_EVENTS_ops: replicas/);
});

natsTest("a deleted stream is made again, with a warning", async () => {
  await using t = await bridged();
  await t.root.say("a");
  await t.admin.holds(["a"]);
  await t.admin.streams.delete(EVENTS);
  await t.root.say("b");
  await t.admin.holds(["b"]);
  await t.log.said(/warn: The NATS stream OL_EVENTS_ops was missing/);
});

natsTest("a second tenant's workspace of the same name is refused", async () => {
  await using t = await twoTenants();
  await t.root.say("mine");
  await t.admin.holds(["mine"]);
  const early = await t.other.envelope();
  assert.equal((await t.other.send(early)).status, 201);
  await t.log.said(/error: .*ops of globex .*OL_EVENTS_ops belongs to the tenant acme/);
  const refusal = await eventually(async () => {
    const answer = await t.other.publish();
    assertRefused(answer, 409, "event_conflict");
    return answer.text;
  });
  assert.doesNotMatch(refusal, /acme/);
  assert.equal((await t.other.send(early)).body.duplicate, true);

  await t.other.say("elsewhere", { workspace_id: "sales" });
  await t.admin.holds(["elsewhere"], "OL_EVENTS_sales");
  await t.admin.holds(["mine"]);
  for (const api of [t.root, t.other]) {
    await api.delegate(["event.read"]);
    const stream = `OL_EVENTS_${api.signer.tenantId}_system`;
    await eventually(async () => (await t.admin.read(stream)).length > 0);
  }

  await t.admin.streams.delete(EVENTS);
  await t.admin.streams.delete(COMMANDS);
  await t.broker.restart({ nats: { ...t.nats.options, qualifyStreams: true } });
  await eventually(() => t.other.say("at last"));
  await t.admin.holds(await t.other.texts(), "OL_EVENTS_globex_ops");
});

natsTest("with qualified names, tenants can have workspaces of the same name", async () => {
  await using t = await twoTenants({ qualifyStreams: true });
  await Promise.all([t.root.say("a"), t.other.say("g")]);
  await t.admin.holds(["a"], "OL_EVENTS_acme_ops");
  await t.admin.holds(["g"], "OL_EVENTS_globex_ops");
});
