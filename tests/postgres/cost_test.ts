// Postgres counts the rows that it reads, so cost is tested without a clock.
import assert from "node:assert/strict";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import {
  execute,
  poolerTest,
  postgresTest,
  startPooler,
  startPostgres,
} from "../support/postgres.ts";
import { until } from "../topics/support.ts";

const HISTORY = 4000;

async function publish(api: Api, count: number, workspace: (index: number) => string) {
  for (let sent = 0; sent < count; sent += 200) {
    const envelopes = await Promise.all(
      Array.from({ length: 200 }, (_, index) => api.envelope({ workspace_id: workspace(index) })),
    );
    assert.ok((await api.sendLines(envelopes)).body.every(({ offset }) => offset > 0));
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

/** @param spread How many workspaces share the history. */
async function assertCostFollowsRequest(url: string, store: string, spread: number) {
  await using broker = await startBroker({ store });
  const root = await Api.of(broker);
  await publish(root, HISTORY, (index) => `w${index % spread}`);
  // The statistics now know of those workspaces, and not of the next.
  await execute(url, "ANALYZE");
  await publish(root, HISTORY / 4, () => "new");
  await root.say("rare", { workspace_id: "new", thread_id: "rare" });
  await broker.stop();
  const before = await rowsRead(url);

  await broker.restart();
  await publish(root, 200, () => "w0");
  await publish(root, 200, () => "new");
  const subject = "ol.v1.tenant.acme.workspace.new.thread.rare.>";
  const read = await root.ok("GET", `workspaces/new/events?${new URLSearchParams({ subject })}`);
  assert.equal(read.length, 1);
  await broker.stop();
  const rows = await rowsRead(url) - before;
  assert.ok(rows > 0 && rows < HISTORY / 20, `${rows} rows were read`);
}

postgresTest("a start, a publish and a filtered read do not read the history", async () => {
  await using server = await startPostgres({ autovacuum: "off" });
  for (const spread of [1, 200]) {
    const url = await server.createDatabase();
    await assertCostFollowsRequest(url, url, spread);
  }
});

poolerTest("nor do they behind a pooler", async () => {
  await using server = await startPostgres({ autovacuum: "off" });
  await using pooler = await startPooler(server.url);
  await assertCostFollowsRequest(server.url, pooler.url, 1);
});
