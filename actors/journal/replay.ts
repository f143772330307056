import { setImmediate } from "node:timers/promises";
import { Refusal } from "../../protocol/errors.ts";
import type { SyncMessage } from "../../protocol/log/sync_message.ts";
import { batches } from "../../store/tables.ts";
import type { Broker } from "../broker.ts";
import { admitGivenRoot } from "../conductor/enrolment.ts";
import { applyAfterRemoval, prepareForRemoval } from "../retention/forgotten.ts";
import type { Entry } from "../verifier/entry.ts";
import { applyEach, prefetch, TURN, type Verdict } from "./apply.ts";
import { asVerdict, type Draft } from "./draft.ts";

/** A batch that another node wrote, with its records as the verifiers returned them. */
export interface CheckedBatch {
  batch: SyncMessage;
  /** Up to the first that failed. None are needed of a batch that the store holds. */
  entries: Entry[];
  /** Why the record after them failed. */
  rejection?: Refusal;
  /** Set if the batch is miscounted, or does not match its own hash. */
  damage?: Refusal;
}

/** Says at which offset a history stops being believable, and why. */
export function faultAt(offset: number, cause: Refusal | string): Refusal {
  const [code, why] = typeof cause === "string"
    ? ["bad_request" as const, cause]
    : [cause.code, cause.message];
  return new Refusal(code, `At offset ${offset}: ${why}`, { offset });
}

/** The fault of a history that has another batch at this offset than the store has. */
export function forkAt(offset: number): Refusal {
  const why = "This store has another batch here; the histories have forked.";
  return faultAt(offset, new Refusal("event_conflict", why));
}

/**
 * Adds another node's batch to the draft, reaching each of its verdicts afresh by its own clock.
 *
 * @throws {Refusal} With the offset at fault. The draft is then of no use.
 */
export async function replay(broker: Broker, draft: Draft, checked: CheckedBatch): Promise<void> {
  const { batch, entries, rejection, damage } = checked;
  const { head } = draft;
  const first = head.offset + 1;
  if (damage) {
    // A record that fails by itself shows where in the batch the damage lies.
    const start = batch.sequence_start >= 1 ? Math.min(batch.sequence_start, first) : first;
    throw rejection ? faultAt(start + entries.length, rejection) : faultAt(start, damage);
  }
  if (batch.sequence_start < first) return await requireHeld(draft, batch);
  if (batch.sequence_start > first) {
    throw faultAt(first, `The next batch starts at ${batch.sequence_start}; some are missing.`);
  }
  if (batch.previous_batch_hash !== head.hash) {
    throw faultAt(first, "The batch does not follow the one before it; the histories have forked.");
  }
  if (batch.created_at_ms < head.created_at) throw faultAt(first, "The clock runs backwards.");

  draft.now = batch.created_at_ms;
  prepareForRemoval(draft);
  await prefetch(draft, entries);
  for (let at = 0; at < entries.length; at += TURN) {
    await replayRecords(broker, draft, entries.slice(at, at + TURN));
    if (Math.floor(head.offset / TURN) > Math.floor((first + at - 1) / TURN)) await setImmediate();
  }
  if (rejection) throw faultAt(head.offset + 1, explained(rejection, head.offset === 0));
  draft.seal(batch.source_node_id, batch.batch_id);
  if (head.hash !== batch.events_hash) {
    throw faultAt(first, "events_hash does not match the batch's records in canonical form.");
  }
}

/** Judges records, each of which must take the next offset. */
export async function replayRecords(broker: Broker, draft: Draft, entries: Entry[]): Promise<void> {
  for (const run of inLikeRuns(entries)) {
    const first = draft.head.offset + 1;
    const verdicts = await judge(broker, draft, run).catch((error) => [asVerdict(error)]);
    for (const [index, verdict] of verdicts.entries()) {
      const offset = first + index;
      if (verdict instanceof Refusal) throw faultAt(offset, verdict);
      if (verdict[0].offset === offset) continue;
      throw faultAt(offset, "The record is a repeat, or is never stored.");
    }
  }
}

/** Envelopes that lie together, or one other record: that may change how the next is judged. */
function* inLikeRuns(entries: Entry[]): Generator<Entry[]> {
  for (let start = 0, end = 1; start < entries.length; start = end++) {
    while (entries[start].kind === "envelope" && entries[end]?.kind === "envelope") end++;
    yield entries.slice(start, end);
  }
}

async function judge(broker: Broker, draft: Draft, run: Entry[]): Promise<Verdict[]> {
  const [entry] = run;
  if (draft.head.offset === 0 && entry.kind === "root" && broker.trust.includes(entry.value)) {
    return [[await admitGivenRoot(draft, entry as unknown as Entry<"given_root">, broker.trust)]];
  }
  if (draft.head.released > 0) return await applyAfterRemoval(broker, draft, run);
  return await applyEach(broker, draft, run.map((entry) => [entry]));
}

/** A batch below the horizon has nothing left to be compared with. */
async function requireHeld(draft: Draft, batch: SyncMessage): Promise<void> {
  if (batch.sequence_end < draft.head.horizon) return;
  const held = await draft.rows(batches).get(batch.sequence_end);
  if (held?.hash !== batch.events_hash) throw forkAt(batch.sequence_start);
}

/** The usual advice, to post a delegation, is of no use to someone who reads a log. */
function explained(rejection: Refusal, founding: boolean): Refusal {
  if (rejection.code !== "unresolvable_delegation") return rejection;
  const why = founding
    ? "The tenant's first root was not given here; pass it as --root, or its signer as --operator."
    : "The log has not enrolled the key that signed this. If it is the operator's, pass --operator.";
  return new Refusal(rejection.code, why);
}
