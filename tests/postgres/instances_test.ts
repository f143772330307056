// Two brokers on one database are one broker, whether or not they hear each other.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { INTEREST } from "../../actors/feed.ts";
import { assertRefused, textsOf } from "../support/api.ts";
import { readChain } from "../support/chain.ts";
import { createDag, joined } from "../support/dag.ts";
import { poolerTest, postgresTest, startPooler, startPostgres } from "../support/postgres.ts";
import { until } from "../topics/support.ts";
import { startPair, typing, via, withTyping } from "./support.ts";

type Pair = Awaited<ReturnType<typeof startPair>>;

const CONSUMER = "workspaces/jobs/consumers/c";
const JOBS = { subject: "ol.v1.tenant.acme.workspace.jobs.thread.>", ack_wait_ms: 600_000 };
const offsetsOf = ({ messages }) => messages.map(({ offset }) => offset);
const never = new AbortController().signal;

/** Longer than it takes polling to look twice. */
const POLLS_MS = 1300;

const BEHAVIOURS: Record<string, (pair: Pair) => Promise<void>> = {
  async "an envelope that both are sent at once is stored once"({ a, b }) {
    const envelopes = await Promise.all(Array.from({ length: 30 }, () => a.envelope()));
    await Promise.all(envelopes.map(async (envelope) => {
      const [first, second] = await Promise.all([a.send(envelope), b.send(envelope)]);
      assert.deepEqual([first.status, second.status].sort(), [200, 201]);
      assert.equal(first.body.offset, second.body.offset);
    }));
    assertRefused(await b.publish({ event_id: envelopes[0].event_id }), 409, "event_conflict");
    const { records } = await readChain(b);
    const chats = records.filter(({ body }) => new TextDecoder().decode(body).includes('"hello"'));
    assert.equal(chats.length, envelopes.length);
  },

  async "heads follow commits made anywhere, and reach live readers"({ a, b }) {
    const dag = await createDag();
    const push = (api, commit) => api.ok("POST", `${dag.path}/events`, joined([commit]));
    const heads = async (api) => (await api.ok("GET", dag.path)).heads.sort();
    const base = await dag.commit();
    await push(a, base);
    assert.deepEqual(await heads(b), [base.id]);
    const forks = [await dag.commit([base]), await dag.commit([base])];
    await Promise.all([push(a, forks[0]), push(b, forks[1])]);
    for (const api of [a, b]) assert.deepEqual(await heads(api), forks.map(({ id }) => id).sort());

    await using live = await b.subscribe({ topics: [{ workspace: "ops", topic: dag.id }] });
    while ((await live.next()).type !== "synced");
    const merge = await dag.commit(forks);
    await push(a, merge);
    assert.equal((await live.next()).events.length, 1);
    assert.deepEqual((await live.next()).heads, [merge.id]);
  },

  async "a live reader gets what either broker accepts, in order"({ a, b }) {
    await using live = await b.subscribe({ subjects: [{ workspace: "live" }] });
    await live.next();
    for (const texts of [["1", "2", "3"], ["4"]]) {
      for (const text of texts) await (text === "2" ? b : a).say(text, { workspace_id: "live" });
      const seen = [];
      while (seen.length < texts.length) seen.push(...textsOf((await live.next()).items));
      assert.deepEqual(seen, texts);
    }
  },

  async "a revocation that one acknowledges, the other enforces at once"({ a, second }) {
    const member = await a.delegate(["event.read", "thread.write"]);
    const there = via(second, member);
    await there.say("allowed");
    await using live = await there.subscribe({ subjects: [{ workspace: "quiet" }] });
    await live.next();
    assert.equal((await a.revoke(member)).status, 201);
    assertRefused(await there.publish(), 401, "key_compromised");
    assertRefused(await there.call("GET", "workspaces/ops/events"), 401, "key_compromised");
    assert.equal((await live.next()).code, "key_compromised");
  },

  async "workers on both share a consumer's messages"({ a, b }) {
    await a.ok("PUT", CONSUMER, JOBS);
    const pull = async (api, body) => offsetsOf(await api.ok("POST", `${CONSUMER}/pull`, body));
    const job = () => a.say("job", { workspace_id: "jobs" });
    const offsets = await Promise.all(Array.from({ length: 40 }, job));
    const shares = await Promise.all([a, b, a, b, a, b].map((api) => pull(api, { max: 7 })));
    assert.deepEqual(shares.flat().sort(), offsets.sort());
    await b.ok("POST", `${CONSUMER}/ack`, { offsets });

    const waiting = pull(b, { wait_ms: 30_000 });
    const next = await job();
    assert.deepEqual(await waiting, [next]);
    await a.ok("POST", `${CONSUMER}/nak`, { offsets: [next] });
    assert.deepEqual(await pull(b, {}), [next]);
  },
};

async function behave(t: Deno.TestContext, pair: Pair) {
  for (const [name, behaviour] of Object.entries(BEHAVIOURS)) {
    await t.step(name, () => behaviour(pair));
  }
}

postgresTest("two brokers on one database", async (t) => {
  await using server = await startPostgres();
  await using pair = await startPair(server.url);
  const { a, first, second } = pair;
  await behave(t, pair);

  await t.step("a nak on one wakes the workers of the other", async () => {
    const offset = await a.say("job", { workspace_id: "jobs" });
    await a.ok("POST", `${CONSUMER}/pull`, {});
    using watch = second.service.broker.feed.watch("acme", [INTEREST.consumer("jobs", "c")]);
    await sleep(POLLS_MS);
    await watch.next(0, never);
    await a.ok("POST", `${CONSUMER}/nak`, { offsets: [offset] });
    assert.equal((await watch.next(20_000, never)).interests.size, 1);
  });

  await t.step("polling wakes readers only for a commit that was never announced", async () => {
    using watch = second.service.broker.feed.watch("acme", [INTEREST.envelopes(["quiet"])]);
    // On a loaded machine a notification can be late enough to count as lost.
    let tries = 0;
    await until(async () => {
      assert.ok(tries++ < 8, "an idle reader is woken by other workspaces' commits");
      await a.say("elsewhere");
      return (await watch.next(POLLS_MS, never)).interests.size === 0;
    });
    first.service.broker.feed.outlet = undefined;
    await a.say("unannounced", { workspace_id: "quiet" });
    assert.equal((await watch.next(20_000, never)).interests.size, 1);
  });

  await t.step("a core event of any size reaches the readers of both, once", async () => {
    const store = await server.createDatabase();
    await using pair = await startPair(store, store, await withTyping());
    const request = { subjects: [{ workspace: "ops" }] };
    await using here = await pair.a.subscribe(request);
    await using there = await pair.b.subscribe(request);
    await Promise.all([here.next(), there.next()]);
    for (const text of ["short", "é'🙂\0".repeat(40_000), "last"]) {
      const envelope = await typing(pair.a, text);
      assert.equal((await pair.a.send(envelope)).status, 202);
      for (const live of [here, there]) assert.deepEqual((await live.next()).envelope, envelope);
    }
  });
});

poolerTest("two brokers behind a pooler that drops notifications", async (t) => {
  await using server = await startPostgres();
  await using pooler = await startPooler(server.url);
  await using pair = await startPair(pooler.url);
  await behave(t, pair);
});
