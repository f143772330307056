import assert from "node:assert/strict";
import { decodeRecord, syncMessageFromJson, validateSyncMessage } from "../../protocol/log/mod.ts";

/** A tenant's records, having checked that its batches form one chain from offset 1. */
export async function readChain(api) {
  const batches = (await api.ok("GET", "batches")).map(syncMessageFromJson);
  for (const [index, batch] of batches.entries()) {
    validateSyncMessage(batch);
    const previous = batches[index - 1] ?? { sequence_end: 0, events_hash: null, created_at_ms: 0 };
    assert.equal(batch.sequence_start, previous.sequence_end + 1);
    assert.equal(batch.previous_batch_hash, previous.events_hash);
    assert.ok(batch.created_at_ms >= previous.created_at_ms);
  }
  return { batches, records: batches.flatMap(({ events }) => events.map(decodeRecord)) };
}
