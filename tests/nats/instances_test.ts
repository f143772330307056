// Several brokers on one Postgres, a broker that is killed, and a follower.
import assert from "node:assert/strict";
import { openBroker } from "../../mod.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { lineReader, MAIN } from "../cli/shell.ts";
import { Api } from "../support/api.ts";
import { hasNatsServer, natsTest, startNats } from "../support/nats.ts";
import { postgresTest, startPostgres } from "../support/postgres.ts";
import { bridged, EVENTS, eventually, keptLog, manage, numbered, sayAll } from "./bridged.ts";

const withPostgres = hasNatsServer() ? postgresTest : Deno.test.ignore;

withPostgres("of brokers on one store, one at a time sends, and one answers", async () => {
  await using postgres = await startPostgres();
  // With the clock stopped, no hold lapses however slow the machine is.
  const now = Date.now();
  const shared = { store: postgres.url, clock: () => now };
  await using t = await bridged(shared);
  await using second = await openBroker({
    ...shared,
    verifiers: 1,
    log: t.log,
    nats: t.nats.options,
  });
  const other = new Api(second.listen({ port: 0 }), t.root.signer);
  const app = await t.nats.connect();
  const attempts = t.admin.connection.subscribe(t.root.subject("thread.>"), { callback() {} });
  const answers = app.subscribe("_INBOX.answers", { callback() {} });
  await Promise.all([t.admin.connection.flush(), app.flush()]);

  await t.root.say("first");
  await t.admin.holds(["first"]);
  for (let from = 0; from < 200; from += 20) {
    const envelope = JSON.stringify(await t.root.envelope());
    app.publish("countersign.publish", envelope, { reply: "_INBOX.answers" });
    await Promise.all([sayAll(t.root, numbered(10, from)), sayAll(other, numbered(10, from + 10))]);
  }
  await eventually(() => answers.getReceived() >= 10);
  await t.admin.holds(await other.texts());
  await t.broker.stop();
  await other.say("last");
  await t.admin.holds(await other.texts());
  assert.deepEqual([attempts.getReceived(), answers.getReceived()], [212, 10]);
});

natsTest("after a broker is killed, the next sends the rest, each once and in order", async () => {
  await using stack = new AsyncDisposableStack();
  const nats = stack.use(await startNats());
  const admin = await manage(nats);
  const data = stack.adopt(await Deno.makeTempDir(), (at) => Deno.remove(at, { recursive: true }));
  const credential = generateCredential("acme");
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", MAIN, "serve", "--port=0", `--data=${data}`, `--root=acme=${credential.x}`],
    env: { COUNTERSIGN_NATS: nats.url },
    stdout: "piped",
    stderr: "null",
  }).spawn();
  const texts = numbered(1000);
  try {
    const [url] = /http:\S+/.exec(await lineReader(child.stdout)());
    await sayAll(await Api.of({ url, credential }), texts);
    await eventually(async () => (await admin.streams.info(EVENTS)).state.messages > 0);
  } finally {
    child.kill("SIGKILL");
    await child.status;
  }
  // The dead broker's hold has lapsed by this clock.
  const clock = () => Date.now() + 60_000;
  stack.use(await openBroker({ data, clock, verifiers: 1, log: keptLog(), nats: nats.options }));
  await admin.holds(texts);
});

natsTest("a follower sends nothing, and answers no request", async () => {
  await using t = await bridged({ minFollowers: 1, store: undefined });
  const { url, credential } = t.broker;
  const attempts = t.admin.connection.subscribe(t.root.subject("thread.>"), { callback() {} });
  const follow = { url, credential };
  const roots = [{ tenant: "acme", publicKey: credential.x }];
  await using stack = new AsyncDisposableStack();
  const data = stack.adopt(await Deno.makeTempDir(), (at) => Deno.remove(at, { recursive: true }));
  stack.use(
    await openBroker({ data, roots, follow, verifiers: 1, log: t.log, nats: t.nats.options }),
  );
  const app = await t.nats.connect();
  for (const text of numbered(12)) {
    const envelope = JSON.stringify(await t.root.envelope({ payload: { role: "human", text } }));
    const answer = await app.request("countersign.publish", envelope, { timeout: 30_000 });
    assert.equal(answer.headers.get("Countersign-Status"), "201", answer.string());
  }
  await t.admin.holds(numbered(12));
  await t.admin.connection.flush();
  assert.equal(attempts.getReceived(), 12);
});
