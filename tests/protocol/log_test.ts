import assert from "node:assert/strict";
import {
  createSimpleSyncMessage,
  createSyncMessage,
  decodeRecord,
  decodeSyncMessage,
  encodeRecord,
  encodeSyncMessage,
  RECORD_KINDS,
  syncMessageFromJson,
  syncMessageToJson,
  validateSyncMessage,
} from "../../protocol/log/mod.ts";
import { encodeRecords } from "../../protocol/log/record.ts";

const bytes = (hex) => Uint8Array.fromHex(hex.replaceAll(" ", ""));
const header = {
  batch_id: "b",
  source_node_id: "n",
  sequence_start: 2,
  sequence_end: 3,
  created_at_ms: 258,
  previous_batch_hash: "ab",
};
const batch = createSyncMessage(header, [bytes("07"), bytes("")]);

Deno.test("events_hash covers the documented bytes", async () => {
  const input = "00000001 62  00000001 6e  0000000000000002 0000000000000003 0000000000000102" +
    "01 00000002 6162  00000001 07  00000000";
  assert.equal(
    batch.events_hash,
    new Uint8Array(await crypto.subtle.digest("SHA-256", bytes(input))).toHex(),
  );
  assert.equal(batch.event_count, 2);
});

Deno.test("a simple batch is named after its place, and is part of no chain", () => {
  const { batch_id, sequence_end, created_at_ms, previous_batch_hash } = createSimpleSyncMessage(
    "a",
    5,
    batch.events,
  );
  assert.deepEqual(
    [batch_id, sequence_end, created_at_ms, previous_batch_hash],
    ["batch-a-5", 6, 0, null],
  );
  assert.equal(createSimpleSyncMessage("a", 5, []).sequence_end, 5);
  for (const node of ["", "a..b", "a b", "x".repeat(129)]) {
    assert.throws(() => createSimpleSyncMessage(node, 1, []), /source_node_id/);
  }
});

Deno.test("validation notices a change to any field", () => {
  validateSyncMessage(batch);
  const changes = {
    batch_id: "c",
    source_node_id: "m",
    sequence_start: 1,
    sequence_end: 4,
    event_count: 1,
    created_at_ms: 0,
    previous_batch_hash: null,
    events: [bytes(""), bytes("07")],
  };
  for (const [field, value] of Object.entries(changes)) {
    assert.throws(
      () => validateSyncMessage({ ...batch, [field]: value }),
      { code: "bad_request" },
      field,
    );
  }
  assert.throws(() => validateSyncMessage(createSimpleSyncMessage("a", 1, [])), /no events/);
  assert.throws(
    () => validateSyncMessage(createSimpleSyncMessage("a", 0, [bytes("")])),
    /1 or more/,
  );
});

Deno.test("a batch survives its JSON and binary forms, which refuse what is not one", () => {
  const json = JSON.parse(JSON.stringify(syncMessageToJson(batch)));
  assert.deepEqual(json.events, [[7], []]);
  assert.deepEqual(syncMessageFromJson(json), batch);
  assert.throws(() => syncMessageFromJson({ ...json, events: [[256]] }), /events\[0\]\[0\]/);

  const binary = encodeSyncMessage(batch);
  assert.deepEqual(binary.subarray(0, 12), bytes("0162 016e 0200000000000000"));
  assert.deepEqual(decodeSyncMessage(binary), batch);
  assert.throws(() => decodeSyncMessage(binary.subarray(0, -1)), { code: "bad_request" });
  assert.throws(() => decodeSyncMessage(binary.with(11, 0x7f)), /2\^53/);
});

Deno.test("a record's bytes are as documented", () => {
  const attribution = { workspace: "w", keyId: "A".repeat(52), chain: ["d"] };
  const records = [
    { kind: "envelope" as const, attribution: undefined, body: bytes("7b7d") },
    { kind: "block" as const, attribution, body: bytes("ff") },
  ];
  const expected = [
    bytes("01 00 00 02 7b7d"),
    bytes(`01 02 01 0177 34${"41".repeat(52)} 01 0164 01 ff`),
  ];
  assert.deepEqual(records.map(encodeRecord), expected);
  assert.deepEqual(encodeRecords(records), expected);
  assert.deepEqual(expected.map(decodeRecord), records);
});

Deno.test("a record of an unknown version or kind, or wrongly attributed, is refused", () => {
  assert.throws(() => decodeRecord(bytes("02 00 00 00")), /version 2 needs a newer/);
  assert.throws(
    () => decodeRecord(Uint8Array.of(1, RECORD_KINDS.length, 0, 0)),
    /kind \d+ needs a newer/,
  );
  assert.throws(() => decodeRecord(bytes("01 02 00 00")), /needs an attribution/);
});
