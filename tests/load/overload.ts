// One tenant offers ten times what the broker can take, while another goes about its business.
// Usage: deno run -A tests/load/overload.ts [SECONDS]
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { setTimeout } from "node:timers/promises";
import { createSite } from "../faults/site.ts";
import { ndjson } from "../support/api.ts";
import { gauge, MEMORY_MB } from "./gauge.ts";

const LINES = 1000;
const seconds = Number(Deno.args[0] ?? 20);
await using site = await createSite();
const { root, other, pid } = await site.serve();

// Signing is slower than the flood, so a stock of requests goes round. From the second time on they
// are duplicates, which cost the same to verify but are not written.
const stock = [];
while (stock.length < 100) {
  const envelopes = await Promise.all(Array.from({ length: LINES }, () => root.envelope()));
  stock.push(Buffer.from(ndjson(envelopes)));
}
let sent = 0;
async function offer() {
  const body = stock[sent++ % stock.length];
  const answer = await root.fetch("POST", "/v1/events", body, {
    "content-type": "application/x-ndjson",
  });
  await answer.body.pipeTo(new WritableStream());
  return answer.status;
}

/** Envelopes a second, from four senders that each wait for their answers. */
async function capacity() {
  const start = performance.now();
  await Promise.all([1, 2, 3, 4].map(async () => {
    for (let count = 0; count < 5; count++) assert.equal(await offer(), 200);
  }));
  return Math.round(20 * LINES * 1000 / (performance.now() - start));
}

/** The other tenant publishes a few lines at a time, none of which may be refused. */
async function neighbour(until: number) {
  const waits = [];
  while (performance.now() < until) {
    const lines = await Promise.all([1, 2, 3].map(() => other.envelope()));
    const start = performance.now();
    assert.equal((await other.sendLines(lines)).status, 200);
    waits.push(Math.round(performance.now() - start));
    await setTimeout(50);
  }
  waits.sort((a, b) => a - b);
  return { requests: waits.length, median_ms: waits[waits.length >> 1], longest_ms: waits.at(-1) };
}

await capacity();
const before = await capacity();
const quiet = await neighbour(performance.now() + 2000);

const start = performance.now();
const end = start + seconds * 1000;
const pressed = neighbour(end);
const answers = [];
while (performance.now() < end) {
  const due = (performance.now() - start) / 1000 * 10 * before / LINES;
  // A refusal can close the connection under a body that is still being sent.
  while (answers.length < due) answers.push(offer().catch(() => "closed"));
  await setTimeout(5);
}
const outcomes = Object.groupBy(await Promise.all(answers), String);
const counts = Object.fromEntries(
  Object.entries(outcomes).map(([status, all]) => [status, all.length]),
);
const drained = Math.round(performance.now() - end);
const after = await capacity();
const { peak } = gauge(pid, site.data);
console.log({ before, counts, drained_ms: drained, after, quiet, pressed: await pressed, peak });

assert.ok(counts[200] > 0 && counts[503] > 0);
assert.ok(after > before / 2, "it recovers");
assert.ok(peak < MEMORY_MB);
