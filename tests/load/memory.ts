// The requests that cost a broker most memory, many at once, each kind against a fresh process.
// Usage: deno run -A tests/load/memory.ts [PATTERN OF NAMES]
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { setTimeout } from "node:timers/promises";
import { blockFromContent, encodeBlockContent } from "../../protocol/topic/mod.ts";
import { createSite } from "../faults/site.ts";
import { rawRequest } from "../faults/socket.ts";
import { ndjson } from "../support/api.ts";
import { gauge, MEMORY_MB } from "./gauge.ts";

const times = <T>(count: number, make: (index: number) => T) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const NDJSON = { "content-type": "application/x-ndjson" };
const MB = 1e6;

/** Sends requests from many connections at once, three times over. Some must get through. */
async function storm(api, count: number, path: string, make: () => unknown, method = "POST") {
  const statuses = [];
  for (const _ of [1, 2, 3]) {
    const made = await make();
    const body = typeof made === "string" ? Buffer.from(made) : made;
    await times(count, () =>
      api.fetch(method, path, body, NDJSON).then(async (answer) => {
        await answer.body.pipeTo(new WritableStream());
        statuses.push(answer.status);
        // A refusal can close the connection under a body that is still being sent.
      }).catch(() => statuses.push("closed")));
  }
  assert.ok(statuses.some((status) => status < 500));
  return Object.entries(Object.groupBy(statuses, String)).map(([status, all]) =>
    `${all.length}×${status}`
  ).join(" ");
}

const lines = (api, count: number, pad: unknown) => async () =>
  ndjson(await times(count, () => api.envelope({ pad })));

async function fill(api, count: number, bytes: number) {
  for (const _ of [1, 2, 3]) await api.sendLines(await lines(api, count, "x".repeat(bytes))());
}

/** Keeps connections open for a while. Meanwhile another tenant must be served. */
async function linger(other, count: number, open: () => Promise<Disposable>) {
  using sockets = new DisposableStack();
  for (let index = 0; index < count; index++) sockets.use(await open());
  await setTimeout(8000);
  await other.say("small");
  await other.say("large", { pad: "x".repeat(4 * MB) });
  assert.deepEqual(await other.texts({ last: 2, before: 1e9 }), ["small", "large"]);
  return "others served";
}

const block = () => {
  const encrypted = Buffer.alloc(MB, crypto.randomUUID());
  return blockFromContent(
    encodeBlockContent({ header: { kind: "none" }, children: [], encrypted }),
  );
};
const EVENTS = "workspaces/ops/events";

const CASES: Record<string, (root, other) => Promise<string>> = {
  "20 bodies of four 8 MB envelopes": (root) =>
    storm(root, 20, "/v1/events", lines(root, 4, "x".repeat(8 * MB))),
  "20 bodies of 10,000 envelopes": (root) =>
    storm(root, 20, "/v1/events", lines(root, 10_000, "x".repeat(2500))),
  "20 bodies of envelopes with 99,000 objects": (root) =>
    storm(root, 20, "/v1/events", lines(root, 100, Array(99_000).fill({}))),
  "20 bodies of 8 MB of brackets": (root) =>
    storm(root, 20, "/v1/events", () => `${"[".repeat(8 * MB)}\n`.repeat(4)),
  "200 bodies of 10,000 lines of junk": (root) =>
    storm(root, 200, "/v1/events", () => "x\n".repeat(10_000)),
  "20 bodies of 32 blocks": (root) =>
    storm(root, 20, "workspaces/ops/blocks", async () => Buffer.concat(await times(32, block))),
  "3,000 bodies of 60 KB": (root) =>
    storm(root, 3000, "/v1/events", lines(root, 1, "x".repeat(60_000))),
  "300 reads of a full page": async (root) => {
    await fill(root, 1000, 4000);
    return await storm(root, 300, EVENTS, () => undefined, "GET");
  },
  "100 senders that stall after 8 MB": (root, other) => {
    const half = { body: Buffer.alloc(8 * MB), length: 30 * MB };
    return linger(other, 100, () => rawRequest(root, "POST", "/v1/events", half));
  },
  "1,000 senders that stall after 60 KB": (root, other) => {
    const most = { body: Buffer.alloc(60_000), length: 65_000 };
    return linger(other, 1000, () => rawRequest(root, "POST", "/v1/events", most));
  },
  "300 pages that are never read": async (root, other) => {
    await fill(root, 2, 8 * MB);
    return await linger(other, 300, () => rawRequest(root, "GET", EVENTS));
  },
  "300 streams that are never read": async (root, other) => {
    await fill(root, 2000, 4000);
    return await linger(other, 300, () => rawRequest(root, "GET", `${EVENTS}?live=sse`));
  },
  "100 copies of the log that are never read": async (root, other) => {
    await fill(root, 2000, 4000);
    return await linger(other, 100, () => rawRequest(root, "GET", "batches"));
  },
};

for (const [name, play] of Object.entries(CASES)) {
  if (!name.match(Deno.args[0] ?? "")) continue;
  await using site = await createSite();
  const { root, other, pid } = await site.serve();
  const outcome = await play(root, other).catch((error) => {
    Deno.exitCode = 1;
    return `FAILED: ${error.message}`;
  });
  const { peak } = gauge(pid, site.data);
  console.log(`${name}: peak ${peak} MB; ${outcome}`);
  if (peak >= MEMORY_MB) Deno.exitCode = 1;
}
