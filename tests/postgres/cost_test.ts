// Postgres counts the rows that it reads, so cost is tested without a clock.
import assert from "node:assert/strict";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import {
  createDatabase,
  execute,
  poolerTest,
  postgresTest,
  startPooler,
  startPostgres,
} from "../support/postgres.ts";
import { until } from "../topics/support.ts";

const HISTORY = 1200;

/** Publishes with each of these keys in turn: by default, across many small workspaces. */
async function publish(apis: Api[], count: number, workspace?: string) {
  for (let sent = 0; sent < count; sent += 200) {
    const envelopes = await Promise.all(
      Array.from(
        { length: 200 },
        (_, i) => apis[i % apis.length].envelope({ workspace_id: workspace ?? `w${i}` }),
      ),
    );
    assert.ok((await apis[0].sendLines(envelopes)).body.every(({ offset }) => offset > 0));
  }
}

/** The rows read so far. A session reports its counts as it ends, so all are ended first. */
async function rowsRead(url: string): Promise<number> {
  await until(async () =>
    (await execute(
      url,
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`,
    )).length === 0
  );
  const [{ rows }] = await execute(
    url,
    `SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) +
       (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes) AS rows`,
  );
  return Number(rows);
}

/** @param others How many tenants came before, and are all that the statistics know of. */
async function assertCostFollowsRequest(
  server: { url: string },
  gate: { url: string },
  others: number,
) {
  const url = await createDatabase(server.url);
  const credentials = Array.from({ length: others }, (_, i) => generateCredential(`t${i}`));
  await using broker = await startBroker({
    store: new URL(new URL(url).pathname, gate.url).href,
    roots: credentials.map(({ tenant_id, x }) => ({ tenant: tenant_id, publicKey: x })),
  });
  if (others > 0) {
    const apis = await Promise.all(
      credentials.map((credential) => Api.of({ ...broker, credential })),
    );
    await publish(apis, HISTORY);
    await publish([apis[0]], HISTORY);
    await execute(url, "ANALYZE");
  }
  const root = await Api.of(broker);
  await publish([root], others > 0 ? HISTORY : 3 * HISTORY, "new");
  // Without statistics, the broker gathers its own a moment after a commit.
  const analysed = "SELECT 1 FROM pg_class WHERE relname = 'envelopes' AND reltuples > 0";
  await until(async () => await root.say("tick") && (await execute(url, analysed)).length > 0);
  await root.say("rare", { workspace_id: "new", thread_id: "rare" });
  const after = await root.say("alone", { workspace_id: "small" }) - 1;
  await broker.stop();
  const before = await rowsRead(url);

  await broker.restart({ roots: [] });
  const subject = "ol.v1.tenant.acme.workspace.new.thread.rare.>";
  for (const path of [`new/events?${new URLSearchParams({ subject })}`, "small/events"]) {
    assert.equal((await root.ok("GET", `workspaces/${path}`)).length, 1);
  }
  assert.ok((await root.ok("GET", `batches?after=${after}`)).length > 0);
  await publish([root], 200, "new");
  await broker.stop();
  const rows = await rowsRead(url) - before;
  assert.ok(rows > 0 && rows < HISTORY / 3, `${rows} rows were read, after ${others} tenants`);
}

postgresTest("a start, a publish and a filtered read do not read the history", async () => {
  await using server = await startPostgres({ autovacuum: "off" });
  for (const others of [0, 1, 50]) await assertCostFollowsRequest(server, server, others);
});

poolerTest("nor do they behind a pooler", async () => {
  await using server = await startPostgres({ autovacuum: "off" });
  await using pooler = await startPooler(server.url);
  await assertCostFollowsRequest(server, pooler, 1);
});
