// The conditions of Deno Deploy, on this machine: no arguments, no disk that lasts, short notice.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { launch } from "../faults/site.ts";
import { Receipts, recover, writeUntilFailure } from "../faults/traffic.ts";
import { Api, textsOf } from "../support/api.ts";
import { integration } from "../support/permissions.ts";
import { execute, PASSWORD, postgresTest, startPostgres } from "../support/postgres.ts";
import { until } from "../topics/support.ts";

const MEMORY_KB = 768 * 1024;
const NOTICE_MS = 5000;

/** main.ts in an empty folder, with the address that the platform would choose for it. */
async function startInstance(variables: Record<string, string>) {
  const disk = await Deno.makeTempDir({ prefix: "countersign-test-" });
  const environment = Object
    .entries({ DENO_DEPLOY: "true", DENO_SERVE_ADDRESS: "tcp:127.0.0.1:0", ...variables })
    .map(([name, value]) => `${name}=${value}`);
  const process = launch([], ["env", "-C", disk, "-u", "DATABASE_URL", ...environment]);
  const listening = await process.ready;
  return {
    ...process,
    url: listening?.replace("0.0.0.0", "127.0.0.1"),
    files: () => [...Deno.readDirSync(disk)].map(({ name }) => name),
    async evict() {
      const kill = setTimeout(() => process.stop("SIGKILL"), NOTICE_MS);
      return await process.stop("SIGINT").finally(() => clearTimeout(kill));
    },
    async [Symbol.asyncDispose]() {
      await process.stop();
      await Deno.remove(disk, { recursive: true });
    },
  };
}

integration("on Deno Deploy without a database, it says what to attach", async () => {
  await using instance = await startInstance({});
  const { code, output } = await instance.ended;
  assert.equal(code, 1);
  assert.match(output, /Attach a Postgres database.*DATABASE_URL/);
  assert.deepEqual(instance.files(), []);
});

postgresTest("on Deno Deploy without a root, it starts and makes no key", async () => {
  await using server = await startPostgres();
  await using instance = await startInstance({ DATABASE_URL: server.url });
  assert.ok((await fetch(`${instance.url}/healthz`)).ok);
  assert.deepEqual([instance.files(), await execute(server.url, "TABLE tenants")], [[], []]);
  assert.match((await instance.evict()).output, /COUNTERSIGN_ROOT/);
});

postgresTest("on Deno Deploy, instances act as one and can be evicted under load", async () => {
  await using server = await startPostgres();
  const credential = generateCredential("acme");
  const variables = { DATABASE_URL: server.url, COUNTERSIGN_ROOT: `acme=${credential.x}` };
  await using stack = new AsyncDisposableStack();
  const start = async () => {
    const instance = stack.use(await startInstance(variables));
    if (!instance.url) assert.fail((await instance.ended).output);
    return { ...instance, api: await Api.of({ url: instance.url, credential }) };
  };
  const [first, second] = await Promise.all([start(), start()]);

  await using live = await second.api.subscribe({ subjects: [{ workspace: "big" }] });
  await live.next();
  const text = "x".repeat(1_000_000);
  await first.api.say(text, { workspace_id: "big" });
  assert.deepEqual(textsOf((await live.next()).items), [text]);

  const receipts = new Receipts();
  const writing = writeUntilFailure(first.api, receipts);
  await until(() => receipts.bodies.size > 500);
  if (existsSync("/proc")) {
    const [, peak] = /VmHWM:\s+(\d+)/.exec(await Deno.readTextFile(`/proc/${first.pid}/status`));
    assert.ok(Number(peak) < MEMORY_KB, `${peak} kB`);
  }
  const { code, output } = await first.evict();
  await writing;
  assert.equal(code, 0, output);
  assert.ok(!output.includes(PASSWORD));
  await recover(second.api, receipts);

  const third = await start();
  await receipts.audit(third.api);
  assert.deepEqual([first, second, third].flatMap(({ files }) => files()), []);
});
