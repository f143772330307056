import { Refusal } from "../../protocol/errors.ts";
import type { SyncMessage } from "../../protocol/log/sync_message.ts";
import type { Broker } from "../broker.ts";
import type { Entry } from "../verifier/entry.ts";
import { apply, prefetch } from "./apply.ts";
import type { Draft } from "./draft.ts";

/** A batch that another node wrote, with its records as the verifiers returned them. */
export interface CheckedBatch {
  batch: SyncMessage;
  entries: Entry[];
}

/** Says at which offset a history stops being believable, and why. */
export function faultAt(offset: number, cause: Refusal | string): Refusal {
  const [code, why] = typeof cause === "string"
    ? ["bad_request" as const, cause]
    : [cause.code, cause.message];
  return new Refusal(code, `At offset ${offset}: ${why}`, { offset });
}

/**
 * Adds another node's batch to the draft, reaching each of its verdicts afresh by its own clock.
 *
 * @throws {Refusal} With the offset at fault. The draft is then of no use.
 */
export async function replay(broker: Broker, draft: Draft, checked: CheckedBatch): Promise<void> {
  const { batch, entries } = checked;
  const { head } = draft;
  const first = head.offset + 1;
  if (batch.sequence_start !== first) {
    throw faultAt(first, `The next batch starts at ${batch.sequence_start}; some are missing.`);
  }
  if (batch.previous_batch_hash !== head.hash) {
    throw faultAt(first, "The batch does not follow the one before it; the histories have forked.");
  }
  if (batch.created_at_ms < head.created_at) throw faultAt(first, "The clock runs backwards.");

  draft.now = batch.created_at_ms;
  await prefetch(draft, entries);
  for (const entry of entries) {
    const offset = head.offset + 1;
    try {
      await apply(broker, draft, [entry]);
    } catch (error) {
      throw error instanceof Refusal && !error.retryable ? faultAt(offset, error) : error;
    }
    if (head.offset !== offset) {
      throw faultAt(offset, "The record is a repeat, or is never stored.");
    }
  }
  draft.seal(batch.source_node_id, batch.batch_id);
  if (head.hash !== batch.events_hash) {
    throw faultAt(first, "events_hash does not match the batch's records in canonical form.");
  }
}
