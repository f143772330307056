import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { decodeRecord, syncMessageFromJson, validateSyncMessage } from "../../protocol/log/mod.ts";
import type { Api } from "../support/api.ts";

/** Follows a leader's chain of batches. */
export class Log {
  /** The latest batch's time. */
  time = 0;
  /** Retention has told the log that all it removed occurred before this time. */
  releasedBefore = 0;
  #last = { sequence_end: 0, events_hash: null };

  /** The new records, but for those that a broker writes of its own accord. */
  async readOn(api: Api) {
    const records = [];
    for (const json of await api.ok("GET", `batches?after=${this.#last.sequence_end}`)) {
      const batch = syncMessageFromJson(json);
      validateSyncMessage(batch);
      assert.equal(batch.sequence_start, this.#last.sequence_end + 1, "the chain");
      assert.equal(batch.previous_batch_hash, this.#last.events_hash, "the chain");
      assert.ok(batch.created_at_ms >= this.time, "the log's clock");
      [this.#last, this.time] = [batch, batch.created_at_ms];
      for (const [index, event] of batch.events.entries()) {
        const record = decodeRecord(event);
        const text = Buffer.from(record.body).toString();
        if (record.kind === "horizon") {
          this.releasedBefore = Math.max(this.releasedBefore, JSON.parse(text).before);
        } else if (!text.includes('"event_type":"audit.')) {
          records.push({ ...record, offset: batch.sequence_start + index });
        }
      }
    }
    return records;
  }
}
