// A steady mix of every kind of request. Usage: deno run -A tests/load/soak.ts [MINUTES]
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { createSite } from "../faults/site.ts";
import { createDag, joined } from "../support/dag.ts";
import { gauge, MEMORY_MB } from "./gauge.ts";

const minutes = Number(Deno.args[0] ?? 10);
await using site = await createSite();
const { root, pid, stop } = await site.serve();
const end = Date.now() + minutes * 60_000;
const SECRET_TEXT = "the-payload-text";
const counts = { published: 0, consumed: 0, commits: 0, streams: 0, keys: 0 };

async function every(ms: number, step: () => Promise<unknown>) {
  while (Date.now() < end) await Promise.all([step(), setTimeout(ms)]);
}

const consumer = "workspaces/ops/consumers/all";
await root.ok("PUT", consumer, { subject: root.subject("thread.>") });
const payload = { role: "human", text: SECRET_TEXT.padEnd(600) };
const samples = [];

await Promise.all([
  every(100, async () => {
    const thread_id = `t${counts.published % 997}`;
    const lines = Array.from({ length: 20 }, () => root.envelope({ thread_id, payload }));
    const { body } = await root.sendLines(await Promise.all(lines));
    assert.ok(body.every(({ offset }) => offset > 0));
    counts.published += body.length;
  }),
  every(200, async () => {
    const { messages } = await root.ok("POST", `${consumer}/pull`, { max: 500, wait_ms: 500 });
    await root.ok("POST", `${consumer}/ack`, { offsets: messages.map(({ offset }) => offset) });
    counts.consumed += messages.length;
  }),
  every(250, async () => {
    const dag = await createDag();
    const first = await dag.commit();
    const second = await dag.commit([first]);
    await root.ok("POST", `${dag.path}/events`, joined([first, second]));
    await root.ok("POST", `${dag.path}/refresh`, await dag.refresh([second]));
    assert.equal((await root.ok("POST", `${dag.path}/sync`, {})).length, 1);
    counts.commits += 2;
  }),
  every(200, async () => {
    await using stream = await root.subscribe({ subjects: [{ workspace: "ops", last: 10 }] });
    await stream.next();
    counts.streams++;
  }),
  every(1000, async () => {
    const agent = await root.delegate(["thread.write"]);
    await root.revoke(agent);
    assert.equal((await agent.publish({ payload })).status, 401);
    counts.keys++;
  }),
  every(minutes * 3000, () => Promise.resolve(samples.push(gauge(pid, site.data)))),
]);

console.table(samples);
console.log(counts);
const { code, output } = await stop("SIGTERM");
assert.equal(code, 0);
// Every token begins with these letters: `{"` in base64url.
for (const secret of [SECRET_TEXT, site.credentials[0].d, "eyJ"]) {
  assert.ok(!output.includes(secret));
}

const highest = (from, to, name) => Math.max(...samples.slice(from, to).map((one) => one[name]));
for (const name of ["resident", "descriptors", "wal"]) {
  assert.ok(highest(15, 20, name) <= 1.2 * highest(5, 10, name), `${name} keeps growing`);
}
assert.ok(samples.at(-1).peak < MEMORY_MB);
