import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { DATABASE_FILE } from "../../store/sqlite/mod.ts";
import { assertRefused } from "../support/api.ts";
import { integration } from "../support/permissions.ts";
import { createSite, integrationIf, succeeds } from "./site.ts";
import { Receipts, recover, writeUntilFailure } from "./traffic.ts";

/** Puts a small disk of its own under a folder, if this user may mount one. */
function mount(folder: string) {
  Deno.mkdirSync(folder, { recursive: true });
  if (!succeeds("mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", folder)) return;
  return {
    enlarge: () => assert.ok(succeeds("mount", "-o", "remount,size=64m", folder)),
    [Symbol.dispose]: () => assert.ok(succeeds("umount", "--lazy", folder)),
  };
}

function mayMount(): boolean {
  using undo = new DisposableStack();
  const folder = undo.adopt(Deno.makeTempDirSync(), (path) => Deno.removeSync(path));
  return undo.use(mount(folder)) !== undefined;
}

integrationIf(mayMount, "a full disk is a 503 for writes, until there is space again", async () => {
  await using site = await createSite();
  using disk = mount(site.data);
  const { root, other, stop } = await site.serve();
  await other.say("before");
  const receipts = new Receipts();
  for (const failure of await writeUntilFailure(root, receipts)) {
    assert.match(failure.message, /"status":503.*disk is full/);
  }
  const refused = await other.publish({ pad: "x".repeat(1e6) });
  assertRefused(refused, 503, "unavailable");
  assert.ok(refused.headers.has("retry-after"));
  assert.deepEqual(await other.texts(), ["before"]);

  disk.enlarge();
  await recover(root, receipts);
  await stop("SIGKILL");
  await receipts.audit((await site.serve()).root);
});

integrationIf(mayMount, "a broker that starts on a full disk still serves reads", async () => {
  await using site = await createSite();
  using disk = mount(site.data);
  const first = await site.serve();
  const receipts = new Receipts();
  await writeUntilFailure(first.root, receipts);
  await first.stop("SIGKILL");

  const { root } = await site.serve();
  await receipts.audit(root);
  disk.enlarge();
  await recover(root, receipts);
});

/** A site whose broker has written a little and stopped, and the path of its database. */
async function usedSite() {
  const site = await createSite();
  const { root, stop } = await site.serve();
  for (const text of ["first", "the text that rots", "last"]) await root.say(text);
  await stop("SIGTERM");
  return Object.assign(site, { file: join(site.data, DATABASE_FILE) });
}

async function assertRefusedUntouched(site, reason: RegExp) {
  const before = Deno.readFileSync(site.file);
  const broker = site.launch();
  assert.equal(await broker.ready, undefined);
  const { code, output } = await broker.ended;
  assert.equal(code, 1);
  assert.match(output, reason);
  assert.deepEqual(Deno.readFileSync(site.file), before);
}

integration("a store from a newer version is refused, and left as it was", async () => {
  await using site = await usedSite();
  const database = new DatabaseSync(site.file);
  database.exec("PRAGMA user_version = 1000");
  database.close();
  await assertRefusedUntouched(site, /schema version 1000.*newer Countersign/);
});

integration("a store that is overwritten or cut short is refused by name", async () => {
  await using site = await usedSite();
  const whole = Deno.readFileSync(site.file);
  for (const damaged of [whole.slice().fill(7, 0, 512), whole.subarray(0, whole.length / 2)]) {
    Deno.writeFileSync(site.file, damaged);
    await assertRefusedUntouched(site, /countersign\.db.*(not a database|malformed)/);
  }
});

/** Changes the database where it holds a text. */
function damage(file: string, text: string, change: (bytes: Uint8Array, at: number) => void) {
  const bytes = Deno.readFileSync(file);
  const at = new TextDecoder("latin1").decode(bytes).indexOf(text);
  assert.ok(at > 0);
  change(bytes, at);
  Deno.writeFileSync(file, bytes);
}

integration(
  "a page that is destroyed fails the reads that need it, and skips nothing",
  async () => {
    await using site = await usedSite();
    damage(site.file, "that rots", (bytes, at) => bytes.fill(0, at - at % 8192, at + 1));
    const { root } = await site.serve();
    assertRefused(await root.call("GET", "workspaces/ops/events"), 503, "unavailable");
    await assert.rejects(root.call("GET", "batches"));
    await root.ok("GET", "keys");
  },
);

integration("a flipped bit breaks the hash of its batch", async () => {
  await using site = await usedSite();
  damage(site.file, "that rots", (bytes, at) => bytes[at] ^= 1);
  await assert.rejects(new Receipts().audit((await site.serve()).root), /events_hash/);
});
