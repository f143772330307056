import { Refusal } from "../../protocol/errors.ts";
import type { RecordKind } from "../../protocol/log/record.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";

/** What the horizon removes as it passes. A block outlives its record while anything uses it. */
const REMOVED: readonly RecordKind[] = ["envelope", "block", "acknowledgement", "horizon"];

/** Whether records of a kind stay when the horizon passes them. */
export function isKept(kind: RecordKind): boolean {
  return !REMOVED.includes(kind);
}

/**
 * Applies a `horizon` record: the leader's word that it has let go of old records. It is in the log
 * because it changes later verdicts, which a copy that keeps everything must reach too.
 */
export function applyHorizon(draft: Draft, entry: Entry<"horizon">): Receipt {
  const { offset, before, swept } = entry.value;
  const { head } = draft;
  if (offset > draft.sealed || swept > offset || before > draft.now) {
    throw new Refusal("bad_request", "The horizon lies ahead of the log, or of its clock.");
  }
  head.released = Math.max(head.released, offset);
  head.released_before = Math.max(head.released_before, before);
  head.swept = Math.max(head.swept, swept);
  return draft.store(entry);
}

/** The answer to an envelope of which the log may no longer know whether it is a repeat. */
export function tooOld(): Refusal {
  return new Refusal(
    "envelope_expired",
    "occurred_at lies beyond this broker's retention, so the envelope could be a repeat; " +
      "sign a new one.",
  );
}
