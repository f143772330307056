// kill -9 during retention, a restore and a follower's first copy. strace delivers the signal at a
// chosen write to the store, so each kill lands within the work.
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

/** Runs `work` to count its writes. Then it yields each time that `start` has been killed at one. */
async function* kills(site, work: (tracer: string[]) => Promise<unknown>, start) {
  const file = join(site.folder, "trace");
  await work(strace(file, "--trace=pwrite64"));
  // strace counts by thread.
  const threads = Deno.readTextFileSync(file).match(/^\d+(?= +pwrite64)/gm);
  const writes = Math.max(
    ...Object.values(Object.groupBy(threads, String)).map((all) => all.length),
  );
  const random = new Random();
  for (let killed = 0, tries = 0; killed < KILLS; tries++) {
    assert.ok(tries < KILLS + 10, "the kills miss");
    const fatal = `--inject=pwrite64:signal=KILL:when=${
      1 + random.below(Math.floor(writes * 0.9))
    }`;
    const process = start(strace("/dev/null", "--trace=pwrite64", fatal));
    // The number of writes varies a little, so a process may outlive its work.
    AbortSignal.timeout(20_000).onabort = () => process.stop("SIGTERM");
    if ((await process.ended).signal === "SIGKILL") yield killed++;
  }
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
  const start = (tracer) => {
    rmSync(site.data, { recursive: true });
    cpSync(saved, site.data, { recursive: true });
    return site.launch(RETENTION, tracer);
  };
  for await (const _ of kills(site, (tracer) => sweep(site, aged, tracer), start)) {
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

  for await (const _ of kills(site, (tracer) => afresh(tracer).ended, afresh)) {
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
    const afresh = (tracer) => (rmSync(data, { recursive: true }), site.launch(flags, tracer));
    for await (const _ of kills(site, follow, afresh)) await follow();
  },
);
