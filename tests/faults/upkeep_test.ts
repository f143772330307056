// kill -9 during retention, a restore and a follower's first copy. strace delivers the signal at a
// chosen write to the store, so each kill lands within the work and a seed repeats it.
import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import {
  exportOf,
  fill,
  openChecker,
  readable,
  replicator,
  statusOf,
} from "../replication/support.ts";
import { LONG, Random, until } from "./campaign.ts";
import { createSite, integrationIf, mayTrace, strace } from "./site.ts";

const KILLS = LONG ? 20 : 2;
const RETENTION = ["--retention", "1s"];

/** Runs `work` to its end to count its writes, and then yields tracers that each kill it at one. */
async function* killers(site, work: (tracer: string[]) => Promise<unknown>) {
  const file = join(site.folder, "trace");
  await work(strace(file, "--trace=pwrite64"));
  // strace counts by thread.
  const threads = Deno.readTextFileSync(file).match(/^\d+(?= +pwrite64)/gm);
  const writes = Math.max(
    ...Object.values(Object.groupBy(threads, String)).map((all) => all.length),
  );
  const random = new Random();
  for (let kill = 0; kill < KILLS; kill++) {
    const when = 1 + random.below(Math.floor(writes * 0.9));
    yield strace("/dev/null", "--trace=pwrite64", `--inject=pwrite64:signal=KILL:when=${when}`);
  }
}

async function assertKilled(process) {
  // One that outlives its work would otherwise be waited for without end.
  AbortSignal.timeout(30_000).onabort = () => process.stop("SIGTERM");
  const { signal, output } = await process.ended;
  assert.equal(signal, "SIGKILL", output);
}

/** Fills a store, and waits until all in it is old enough to go. */
async function age(site) {
  const { root, stop } = await site.serve();
  const written = await fill(root);
  const { offset: end } = await statusOf({ root });
  const before = await readable(root, written);
  await stop("SIGTERM");
  await setTimeout(1000);
  return { written, end, before };
}

async function sweep(site, { written, end }, tracer?: string[]) {
  const broker = await site.serve(RETENTION, tracer);
  const asked = { ids: written.dropped.ids };
  await until(async () =>
    (await statusOf(broker)).horizon >= end &&
    (await broker.root.ok("POST", "workspaces/ops/blocks/exist", asked)).found.length === 0
  );
  await broker.stop();
}

/** A leader whose log has a snapshot, and whole batches after that. */
async function seasoned(site) {
  const aged = await age(site);
  await sweep(site, aged);
  const leader = await site.serve();
  for (let count = 0; count < 20; count++) await leader.root.say("x".repeat(5000));
  return { leader, read: (root) => readable(root, aged.written) };
}

integrationIf(mayTrace, "retention that is killed loses nothing that it should keep", async () => {
  await using site = await createSite();
  const aged = await age(site);
  const saved = join(site.folder, "saved");
  cpSync(site.data, saved, { recursive: true });
  await using checker = await openChecker({
    roots: [{ tenant: "acme", publicKey: site.credentials[0].x }],
  });
  for await (const killer of killers(site, (tracer) => sweep(site, aged, tracer))) {
    rmSync(site.data, { recursive: true });
    cpSync(saved, site.data, { recursive: true });
    await assertKilled(site.launch(RETENTION, killer));

    const broker = await site.serve();
    const { horizon } = await statusOf(broker);
    const left = (
      { events, ...rest },
    ) => [events.filter(({ offset }) => horizon < offset && offset <= aged.end), rest];
    assert.deepEqual(left(await readable(broker.root, aged.written)), left(aged.before));
    await checker.verify(await exportOf(broker.root));
    await broker.stop();
    await sweep(site, aged);
  }
});

integrationIf(mayTrace, "a restore that is killed can be run again", async () => {
  await using site = await createSite();
  const { leader, read } = await seasoned(site);
  const file = join(site.folder, "export");
  Deno.writeFileSync(file, await exportOf(leader.root));
  const before = await read(leader.root);
  await leader.stop();
  const restore = (tracer?) =>
    site.run(["restore", file, "--data", site.data, site.roots[0]], tracer);
  const afresh = (tracer) => (rmSync(site.data, { recursive: true }), restore(tracer));

  for await (const killer of killers(site, (tracer) => afresh(tracer).ended)) {
    await assertKilled(afresh(killer));
    const { code, output } = await restore().ended;
    assert.equal(code, 0, output);
    const { root, stop } = await site.serve();
    assert.deepEqual(await read(root), before);
    await stop();
  }
});

integrationIf(
  mayTrace,
  "a follower that is killed during its first copy completes it",
  async () => {
    await using site = await createSite();
    const { leader, read } = await seasoned(site);
    const [key, data] = [join(site.folder, "key.jwk"), join(site.folder, "follower")];
    Deno.writeTextFileSync(key, JSON.stringify(await replicator(leader.root)), { mode: 0o600 });
    const flags = ["--data", data, "--follow", leader.url, "--key", key];
    const follow = async (tracer?) => {
      const follower = await site.serve(flags, tracer);
      await until(async () =>
        (await statusOf(follower))?.offset === (await statusOf(leader)).offset
      );
      assert.deepEqual(await read(follower.root), await read(leader.root));
      await follower.stop();
    };
    for await (const killer of killers(site, follow)) {
      rmSync(data, { recursive: true });
      await assertKilled(site.launch(flags, killer));
      await follow();
    }
  },
);
