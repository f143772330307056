// Mutants of an export. Hashes are made afresh, so that a mutant gets as far as being applied.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Refusal } from "../../protocol/errors.ts";
import { encodeFrame } from "../../protocol/log/archive.ts";
import {
  createSyncMessage,
  decodeRecord,
  decodeSyncMessage,
  encodeRecord,
  encodeSyncMessage,
} from "../../protocol/log/mod.ts";
import { LONG, Random, SEED } from "../faults/campaign.ts";
import { EXPORT, readManifest } from "../fixtures/fixture.ts";
import { fileOf, framesOf, openChecker } from "../replication/support.ts";
import { integration } from "../support/permissions.ts";
import { mutateBytes, mutateDocument, mutateJson } from "./mutate.ts";

function mutateRecord(random: Random, bytes: Uint8Array): Uint8Array {
  if (random.below(4) === 0) return mutateBytes(random, bytes);
  const record = decodeRecord(bytes);
  const body = record.body[0] === "{".charCodeAt(0) && record.kind !== "block"
    ? mutateDocument(random, JSON.parse(Buffer.from(record.body).toString()))
    : mutateBytes(random, record.body);
  return encodeRecord({ ...record, body });
}

function mutateFrame(random: Random, { label, data, bytes }): Uint8Array {
  if (random.below(5) === 0) return mutateBytes(random, bytes);
  if (label.kind === "batch") {
    const batch = decodeSyncMessage(data);
    const at = random.below(batch.events.length);
    const events = batch.events.with(at, mutateRecord(random, batch.events[at]));
    return encodeFrame(label, encodeSyncMessage(createSyncMessage(batch, events)));
  }
  if (data.length === 0 || random.below(3) === 0) {
    return encodeFrame(mutateJson(random, label) as never, data);
  }
  return encodeFrame(label, (label.kind === "record" ? mutateRecord : mutateBytes)(random, data));
}

integration("a mutant of an export is refused, or restores to the very same log", async () => {
  const original = Deno.readFileSync(EXPORT);
  const frames = await framesOf(original);
  await using checker = await openChecker({ roots: [readManifest().root] });
  const expected = await checker.verify(original);
  const random = new Random();
  for (let round = 0; round < (LONG ? 3000 : 100); round++) {
    const at = random.below(frames.length);
    const mutant = { bytes: mutateFrame(random, frames[at]) };
    const put = random.pick([[], [frames[at], random.pick(frames)], ...Array(6).fill([mutant])]);
    const outcome = await checker.verify(fileOf(frames.toSpliced(at, 1, ...put))).catch((error) =>
      error
    );
    if (outcome instanceof Refusal && !outcome.retryable) continue;
    const shown = put.map(({ bytes }) => Buffer.from(bytes).toString("latin1", 0, 400));
    assert.deepEqual(
      outcome,
      expected,
      `SEED=${SEED}, round ${round}: ${Deno.inspect([shown, outcome])}`,
    );
  }
});
