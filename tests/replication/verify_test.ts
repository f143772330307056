import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { encodeRecord } from "../../protocol/log/mod.ts";
import { canonicalJson } from "../../protocol/json.ts";
import { TENANT_TABLES } from "../../store/copies.ts";
import { MIGRATIONS } from "../../store/migrations.ts";
import { integration } from "../support/permissions.ts";
import {
  assertFault,
  batchAt,
  exportOf,
  fill,
  inStep,
  kindsOf,
  openChecker,
  pack,
  rehash,
  startFollower,
  startLeader,
  trustOf,
  unpack,
} from "./support.ts";

/** A log with every kind of record, its export, and a store to check copies in. */
async function setUp() {
  const held = new AsyncDisposableStack();
  const leader = held.use(await startLeader());
  const filled = await fill(leader.root);
  await leader.service.broker.auditor.flush();
  const last = [await leader.root.say("x"), await leader.root.say("y"), await leader.root.say("z")];
  const bytes = await exportOf(leader.root);
  const checker = held.use(await openChecker(trustOf(leader)));
  const { checkpoint, batches } = await unpack(bytes);
  /** As a dishonest node would: with fresh hashes, and its own signature on the result. */
  const rewritten = (changed) => {
    const { sequence_end: offset, events_hash } = (changed = rehash(changed)).at(-1);
    const { signature: _, ...word } = checkpoint as { signature: string };
    return pack(leader.service.broker.node.sign({ ...word, offset, events_hash }), changed);
  };
  const dispose = { [Symbol.asyncDispose]: () => held.disposeAsync() };
  return { leader, filled, last, bytes, checker, checkpoint, batches, rewritten, ...dispose };
}

integration("a flipped byte in any record is caught: at that record, if it is signed", async () => {
  await using t = await setUp();
  const outcome = await t.checker.verify(t.bytes);
  assert.deepEqual([outcome.offset, outcome.attested], [t.last[2], null]);
  const signed = ["envelope", "delegation", "revocation", "topic_event", "topic_refresh"];
  const kinds = kindsOf(t.batches);
  assert.ok(signed.every((kind) => kinds.includes(kind)));

  for (const [index, kind] of kinds.entries()) {
    const batch = batchAt(t.batches, index + 1);
    const event = batch.events[index + 1 - batch.sequence_start];
    const at = event.length - 12;
    event[at] ^= 1;
    const error = await t.checker.verify(pack(t.checkpoint, t.batches)).catch((error) => error);
    event[at] ^= 1;
    const allowed = signed.includes(kind) ? [index + 1] : [index + 1, batch.sequence_start];
    assert.ok(allowed.includes(error.facts?.offset), `${kind} at ${index + 1}: ${error.message}`);
  }
});

integration("no byte of a file can change, and no end can be cut off, unnoticed", async () => {
  await using t = await setUp();
  const tail = t.bytes.length - pack(t.checkpoint, t.batches.slice(0, -1)).length;
  // The file's own head, and the framing and header of its last batch.
  const places = [0, 20, 21, 23, 60, 200, 330];
  for (let at = 0; at < 260; at += 13) places.push(t.bytes.length - tail + at);
  for (const at of places) {
    const flipped = t.bytes.slice();
    flipped[at] ^= 1;
    await assert.rejects(t.checker.verify(flipped), { name: "Refusal" }, `byte ${at}`);
  }
  const { sequence_start } = t.batches.at(-1);
  for (const cut of [1, tail - 1, tail]) {
    await assertFault(t.checker.verify(t.bytes.subarray(0, -cut)), sequence_start, /cut off/);
  }
  for (const length of [0, 10, 50]) {
    await assert.rejects(t.checker.verify(t.bytes.subarray(0, length)), /cut off/);
  }
  await assert.rejects(t.checker.verify(Buffer.from("{}\n")), /not an export/);
});

integration("a dropped batch and two that are swapped are caught where they begin", async () => {
  await using t = await setUp();
  for (let index = 0; index < t.batches.length - 1; index += 3) {
    const [one, two] = t.batches.slice(index);
    for (const changed of [[two], [two, one]]) {
      const file = pack(t.checkpoint, t.batches.toSpliced(index, 2, ...changed));
      await assertFault(t.checker.verify(file), one.sequence_start, /missing/);
    }
  }
});

integration(
  "history that is rewritten or cut short with fresh hashes fails a checkpoint",
  async () => {
    await using t = await setUp();
    const [x, y, z] = t.last;
    const [first, second] = [batchAt(t.batches, y), batchAt(t.batches, z)];
    const swapped = t.rewritten([
      ...t.batches.slice(0, -2),
      { ...first, events: second.events },
      { ...second, events: first.events },
    ]);
    const truncated = t.rewritten(t.batches.slice(0, -2));
    const { signature: _, ...word } = t.checkpoint as { signature: string };
    const at = (offset) =>
      t.leader.service.broker.node
        .sign({ ...word, offset, events_hash: batchAt(t.batches, offset).events_hash });

    // Every signature in them is good, so only a checkpoint can tell.
    for (const file of [swapped, truncated]) await t.checker.verify(file, [at(x)]);
    await assertFault(t.checker.verify(swapped, [at(z), at(x), at(y)]), y, /rewritten/);
    await assertFault(t.checker.verify(swapped, [t.checkpoint]), z, /rewritten/);
    await assertFault(t.checker.verify(truncated, [t.checkpoint]), y, /truncated/);
    const backdated = { ...t.checkpoint, created_at: new Date(0).toISOString() };
    await assertFault(t.checker.verify(t.bytes, [backdated]), z, /signature/);
  },
);

integration("fresh hashes cannot bring in a revoked key, a repeat or another root", async () => {
  await using t = await setUp();
  const adding = (event) => t.rewritten([...t.batches, { ...t.batches.at(-1), events: [event] }]);
  const body = new TextEncoder().encode(canonicalJson(await t.filled.user.envelope()));
  const next = t.last[2] + 1;
  await assertFault(
    t.checker.verify(adding(encodeRecord({ kind: "envelope", body }))),
    next,
    /revoked/,
  );
  await assertFault(t.checker.verify(adding(t.batches.at(-1).events[0])), next, /repeat/);

  await using stranger = await openChecker(trustOf({ credential: generateCredential("acme") }));
  await assertFault(stranger.verify(t.bytes), 1, /--root/);
});

integration("a restore continues a matching store, and refuses any other", async () => {
  await using t = await setUp();
  const { restore } = t.checker;
  await using follower = await startFollower(t.leader);
  await inStep(t.leader, follower);
  const later = await exportOf(follower.root, `?after=${t.last[2]}`);

  await assertFault(restore([later]), 1, /missing/);
  await assertFault(restore([t.bytes.subarray(0, -5)]), t.last[2], /cut off/);
  const { offset, checkpoints } = await restore([t.bytes, later, t.bytes]);
  assert.equal(offset, (await unpack(later)).batches.at(-1).sequence_end);
  assert.deepEqual(checkpoints.map(({ recorded }) => recorded), [true, true, false]);
  assert.equal((await restore([await exportOf(t.leader.root, `?after=${offset}`)])).offset, offset);
  const other = t.rewritten(t.batches.toSpliced(-2, 1));
  await assertFault(restore([other]), t.last[1], /forked/);
});

Deno.test("erasing a tenant covers every table that has one", () => {
  const schema = MIGRATIONS.map((step) =>
    step({ name: "sqlite", text: "", bytes: "", compact: "" })
  ).join();
  const tables = schema.matchAll(/CREATE TABLE (\w+) \(\s*tenant /g).map(([, name]) => name);
  assert.deepEqual(new Set(tables), new Set([...TENANT_TABLES, "copies"]));
});
