import assert from "node:assert/strict";
import { openStore } from "../../store/open.ts";
import { readSetting } from "../../store/settings.ts";
import { Api, assertRefused, textsOf } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { readChain } from "../support/chain.ts";
import { execute, PASSWORD, postgresTest, startPostgres } from "../support/postgres.ts";
import { until } from "../topics/support.ts";
import { insist, startPair, startWire, typing, withTyping } from "./support.ts";

const saying = (api: Api, text: string) => api.envelope({ payload: { role: "human", text } });

postgresTest("opening a Postgres store", async (t) => {
  await using server = await startPostgres({ default_transaction_isolation: "serializable" });

  await t.step("brokers that start together make one schema and one node key", async () => {
    const store = await server.createDatabase();
    await using stack = new AsyncDisposableStack();
    const brokers = await Promise.all(
      Array.from({ length: 5 }, async () => stack.use(await startBroker({ store }))),
    );
    assert.equal(new Set(brokers.map(({ service }) => service.broker.node.keyId)).size, 1);
    assert.equal((await execute(store, "SELECT * FROM migrations")).length, 1);
    for (const broker of brokers) await (await Api.of(broker)).say("hello");
    await readChain(await Api.of(brokers[0]));
  });

  await t.step("a store of a newer Countersign is left alone", async () => {
    const store = await server.createDatabase();
    await (await openStore({ store })).close();
    await execute(store, "INSERT INTO migrations VALUES (99)");
    await assert.rejects(openStore({ store }), /schema version 99/);
  });

  await t.step("bytes that are cast to text are stored as that text", async () => {
    const database = await openStore({ store: await server.createDatabase() });
    const text = "é'\\x🙂?";
    const sql = "INSERT INTO settings VALUES (?, CAST(? AS TEXT))";
    await database.transact("test", () =>
      Promise.resolve([
        { sql, params: ["bytes", new TextEncoder().encode(`.${text}`).subarray(1)] },
        { sql, params: ["string", text] },
      ]));
    for (const name of ["bytes", "string"]) assert.equal(await readSetting(database, name), text);
    await database.close();
  });

  await t.step("a wrong URL or database is explained, without the password", async () => {
    await execute(server.url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    const cases: [string, RegExp][] = [
      [new URL("latin", server.url).href, /LATIN1; create one with ENCODING 'UTF8'/],
      [new URL("absent", server.url).href, /"absent" does not exist/],
      [server.url.replace(PASSWORD, `${PASSWORD}x`), /password authentication failed/],
      [server.url.replace(PASSWORD, `${PASSWORD}/x`), /percent-encoded/],
      [server.url.replace("postgres:", "mysql:"), /must be given as postgres:/],
      ["", /must be given as postgres:/],
    ];
    for (const [store, expected] of cases) {
      const { message } = await openStore({ store }).then(() => assert.fail(store), (e) => e);
      assert.match(message, expected);
      assert.ok(!message.includes(PASSWORD));
    }
  });
});

postgresTest("while Postgres is down the answer is 503; then all goes on", async () => {
  await using server = await startPostgres();
  await using pair = await startPair(server.url);
  const { a, b } = pair;
  await a.say("before");
  const envelope = await saying(a, "during");

  await server.stop();
  for (const answer of [await a.send(envelope), await b.call("GET", "workspaces/ops/events")]) {
    assertRefused(answer, 503, "unavailable");
    assert.doesNotMatch(answer.text, /127\.0\.0\.1|not-for-the-logs/);
  }
  await assert.rejects(openStore({ store: server.url }), /Cannot open the Postgres store/);

  await server.restart();
  assert.equal((await insist(a, envelope)).status, 201);
  await insist(b, await saying(b, "after"));
  assert.deepEqual(await b.texts(), ["before", "during", "after"]);
});

postgresTest("after Postgres restarts, brokers listen to each other again", async () => {
  await using server = await startPostgres();
  await using pair = await startPair(server.url, server.url, await withTyping());
  await server.restart();
  await insist(pair.b, await typing(pair.b));
  await using live = await pair.b.subscribe({ subjects: [{ workspace: "ops" }] });
  await live.next();
  let heard;
  live.next().then((line) => heard = line);
  // Only a notification can bring a `core` event.
  await until(async () => await insist(pair.a, await typing(pair.a)) && heard);
  assert.equal(heard.type, "core");
});

postgresTest("a commit whose answer is lost is a 503, and its retry a duplicate", async () => {
  await using server = await startPostgres();
  using wire = await startWire(server.url);
  await using pair = await startPair(wire.url, server.url);
  const { a, b } = pair;
  // Statements that are already prepared travel in one piece with their COMMIT.
  for (let i = 0; i < 3; i++) await a.say("warm");
  await using live = await a.subscribe({ subjects: [{ workspace: "ops", offset: "now" }] });
  await live.next();

  const envelope = await saying(a, "in doubt");
  wire.loseAnswerTo("in doubt");
  assertRefused(await a.send(envelope), 503, "unavailable");
  await until(async () => (await b.texts()).includes("in doubt"));
  assert.deepEqual(textsOf((await live.next()).items), ["in doubt"]);
  for (const api of [a, b]) assert.equal((await api.send(envelope)).body.duplicate, true);
  await a.say("next");
  assert.deepEqual((await a.texts()).slice(3), ["in doubt", "next"]);
});

postgresTest("a frozen broker loses the lock, and its commit with it", async () => {
  await using server = await startPostgres();

  async function betweenStatements() {
    await using broker = await startBroker({ store: await server.createDatabase() });
    const root = await Api.of(broker);
    const database = await openStore(broker);
    const [locked, thaw] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const frozen = database.transact("tenant acme", async (reader) => {
      await readSetting(reader, "late");
      locked.resolve();
      await thaw.promise;
      return [{ sql: "INSERT INTO settings VALUES ('late', '')", params: [] }];
    });
    await locked.promise;
    await insist(root, await root.envelope());
    thaw.resolve();
    await assert.rejects(frozen, { code: "unavailable" });
    assert.equal(await readSetting(database, "late"), undefined);
    await database.close();
  }

  async function withinStatement() {
    // Ending a session needs no privilege beyond being of the same role.
    await execute(server.url, `CREATE ROLE plain LOGIN PASSWORD '${PASSWORD}'`);
    await execute(server.url, "CREATE DATABASE owned OWNER plain");
    const store = new URL("owned", server.url.replace("countersign:", "plain:")).href;
    using wire = await startWire(store);
    await using pair = await startPair(wire.url, store);
    const { a, b } = pair;
    for (let i = 0; i < 3; i++) await a.say("warm");
    const struck = wire.freezeWithin("half sent");
    const frozen = a.send(await saying(a, "half sent"));
    await struck;
    await insist(b, await saying(b, "past it"));
    assertRefused(await frozen, 503, "unavailable");
    assert.deepEqual((await a.texts()).slice(3), ["past it"]);
  }

  await Promise.all([betweenStatements(), withinStatement()]);
});
