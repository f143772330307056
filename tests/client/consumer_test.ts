import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { workspacePrefix } from "../../client/mod.ts";
import { integration } from "../support/permissions.ts";
import { say, startTeam } from "./agents.ts";

async function defineJobs(team, settings = {}) {
  const subject = `${workspacePrefix(team.broker.tenant, "ops")}.thread.>`;
  const jobs = team.root.consumer("jobs");
  await jobs.define({ subject, ...settings });
  return jobs;
}

integration("a consumer is defined, listed, drained, retried and deleted", async () => {
  await using team = await startTeam();
  const jobs = await defineJobs(team, { maxDeliveries: 1 });
  const [a, b] = await Promise.all([say(team.root, "a"), say(team.root, "b")]);
  assert.deepEqual((await team.root.consumers()).map(({ name }) => name), ["jobs"]);
  assert.deepEqual(await jobs.pull({ max: 1 }), [
    { offset: a.offset, delivery: 1, envelope: a.envelope },
  ]);
  await jobs.ack([{ offset: a.offset, delivery: 1 }]);
  await jobs.nak(await jobs.pull());
  assert.deepEqual(await jobs.pull(), []);
  assert.deepEqual((await jobs.inspect()).parked, [{ offset: b.offset, deliveries: 1 }]);
  await jobs.retry([b.offset]);
  assert.equal((await jobs.pull({ waitMs: 1000 }))[0].offset, b.offset);
  await jobs.delete();
  await assert.rejects(jobs.inspect(), { code: "not_found" });
});

integration("a worker whose lease has passed to another cannot hand the message back", async () => {
  await using team = await startTeam();
  const jobs = await defineJobs(team);
  await say(team.root, "a");
  const stale = await jobs.pull();
  await jobs.nak(stale);
  assert.equal((await jobs.pull())[0].delivery, 2);
  await jobs.nak(stale);
  assert.deepEqual(await jobs.pull(), []);
});

integration("a worker keeps its lease for as long as its handler runs", async () => {
  await using team = await startTeam();
  const jobs = await defineJobs(team, { ackWaitMs: 600 });
  await say(team.root, "slow");
  const stop = new AbortController();
  const deliveries = [];
  await jobs.work(async ({ delivery }) => {
    deliveries.push(delivery);
    await sleep(1400);
    stop.abort();
  }, { concurrency: 2, signal: stop.signal });
  assert.deepEqual(deliveries, [1]);
  assert.partialDeepStrictEqual(await jobs.inspect(), { waiting: 0, in_flight: 0 });
});

integration(
  "a worker runs so many handlers at once, and a failed message comes again",
  async () => {
    await using team = await startTeam();
    const jobs = await defineJobs(team);
    await Promise.all([..."abcdefg"].map((text) => say(team.root, text)));
    const stop = new AbortController();
    const done = [], errors = [], three = Promise.withResolvers<void>();
    let running = 0, most = 0;
    await jobs.work(async ({ envelope: { payload: { text } }, delivery }) => {
      most = Math.max(most, ++running);
      if (running === 3) three.resolve();
      await three.promise.then(() => sleep(10));
      running--;
      if (text === "b" && delivery === 1) throw new Error("flaky");
      if (done.push(text) === 7) stop.abort();
    }, { concurrency: 3, signal: stop.signal, onError: (error) => errors.push(error.message) });
    assert.deepEqual([done.sort().join(""), errors, most], ["abcdefg", ["flaky"], 3]);
  },
);

integration("a revoked worker's handler is told to stop, and its loop throws", async () => {
  await using team = await startTeam();
  await defineJobs(team, { ackWaitMs: 600 });
  await say(team.root, "endless");
  const worker = await team.hire(["event.consume"]);
  const { key_id: keyId } = await worker.me();
  const working = worker.consumer("jobs").work(
    (_, signal) => Promise.all([once(signal, "abort"), team.root.revoke({ keyId })]),
    { onError() {} },
  );
  await assert.rejects(working, { code: "key_compromised" });
});
