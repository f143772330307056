import assert from "node:assert/strict";
import { Api, assertRefused } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";

async function scrape({ service }) {
  const text = await (await service.metrics(new Request("http://localhost/metrics"))).text();
  const samples = text.matchAll(/^countersign_(.*) (\S+)$/gm);
  return { text, values: Object.fromEntries(samples.map(([, name, value]) => [name, +value])) };
}

integration("metrics are off unless asked for, and never on the broker's own port", async () => {
  await using broker = await startBroker();
  assert.equal(broker.service.metrics, undefined);
  await broker.restart({ metrics: true });
  assertRefused(await (await Api.of(broker)).call("GET", "/metrics"), 404, "not_found");
});

integration("metrics count requests and refusals, under labels that no caller chose", async () => {
  await using broker = await startBroker({ metrics: true, tenant: "unseen" });
  const api = await Api.of(broker);
  await api.say("unseen");
  await api.sendLines([await api.envelope(), {}, {}]);
  for (const path of ["/unseen-1", "/unseen-2"]) await api.call("GET", path);
  await api.ok("GET", "workspaces/unseen/events");
  const [first] = await api.ok("GET", "batches");
  await api.ok("GET", `batches?after=${first.sequence_end}&hash=${first.events_hash}`);
  await broker.service.broker.auditor.flush();
  const { offset } = await api.ok("GET", "checkpoint");

  const { text, values } = await scrape(broker);
  assert.doesNotMatch(text, /unseen/);
  assert.partialDeepStrictEqual(values, {
    'http_requests_total{route="POST /v1/events",status="201"}': 1,
    'http_requests_total{route="none",status="404"}': 2,
    'http_request_duration_seconds_count{route="POST /v1/events"}': 2,
    'refusals_total{code="not_found"}': 2,
    'refusals_total{code="schema_violation"}': 2,
    'actors{kind="journals"}': 1,
    store_up: 1,
    tenants: 1,
    log_records: offset,
    follower_lag_records: offset - first.sequence_end,
  });
  assert.match(text, /^process_resident_memory_bytes [1-9]/m);
});

integration("a broker whose store fails, or that is stopping, is alive but not ready", async () => {
  await using broker = await startBroker({ metrics: true });
  const api = await Api.of(broker);
  const probe = async () => [
    (await api.call("GET", "/healthz")).status,
    (await api.call("GET", "/readyz")).status,
    (await scrape(broker)).values.store_up,
  ];
  assert.deepEqual(await probe(), [200, 200, 1]);

  const { database } = broker.service.broker;
  const { all } = database;
  database.all = () => Promise.reject(new Error("The disk is gone."));
  assert.deepEqual(await probe(), [200, 503, 0]);
  const stall = Promise.withResolvers<void>();
  database.all = (sql, params) => stall.promise.then(() => all.call(database, sql, params));
  assertRefused(await api.call("GET", "/readyz"), 503, "unavailable");
  stall.resolve();

  broker.service.broker.drain();
  assert.deepEqual(await probe(), [200, 503, 1]);
});
