/**
 * Replaying a log whose leader removes records. Two stores then hold different amounts of its past,
 * and must still reach the same verdicts.
 */
import { blocks, envelopeBodies, envelopes } from "../../store/tables.ts";
import { Table } from "../../store/table.ts";
import type { Broker } from "../broker.ts";
import { apply, applyEach, type Verdict } from "../journal/apply.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";

/** The rows of `blocks`, for deleting one that is then written again. */
const OLD_BLOCKS = new Table<{ block_id: string }>("blocks", {
  scope: ["workspace"],
  id: "block_id",
  values: [],
});

/** A draft writes tables in the order of their first use, and these deletions must come first. */
export function prepareForRemoval(draft: Draft): void {
  draft.rows(envelopeBodies);
  draft.rows(OLD_BLOCKS, "");
}

/**
 * Judges records as their leader did, having forgotten all up to `head.released`.
 *
 * @param run Envelopes, or one other record.
 */
export async function applyAfterRemoval(
  broker: Broker,
  draft: Draft,
  run: Entry[],
): Promise<Verdict[]> {
  const [first] = run;
  if (first.kind === "block") return [await uploadAgain(broker, draft, first)];
  if (first.kind === "acknowledgement") return [await acknowledgeWhatIsLeft(broker, draft, first)];
  for (const entry of run) if (entry.kind === "envelope") await freeEventId(draft, entry);
  return await applyEach(broker, draft, run.map((entry) => [entry]));
}

/** The leader may accept a new envelope under the id of one that it removed. Both stay here. */
async function freeEventId(draft: Draft, { value }: Entry<"envelope">): Promise<void> {
  const rows = draft.rows(envelopes, value.workspace);
  const earlier = await rows.get(value.eventId);
  if (!earlier || earlier.offset > draft.head.released) return;
  const body = await rows.bodyOf(earlier);
  draft.rows(envelopeBodies).delete(earlier.offset);
  rows.delete(value.eventId);
  rows.put({ ...earlier, body, event_id: `${value.eventId} ${earlier.offset}` });
}

/** A block that the leader removed can be uploaded, and charged for, a second time. */
async function uploadAgain(
  broker: Broker,
  draft: Draft,
  entry: Entry<"block">,
): Promise<Receipt[]> {
  const { id, content } = entry.value;
  const { workspace } = entry.attribution!;
  const rows = draft.rows(blocks, workspace);
  const earlier = await rows.get(id);
  const removed = earlier && earlier.offset <= draft.head.released;
  if (removed) {
    draft.rows(OLD_BLOCKS, workspace).delete(id);
    rows.delete(id);
  }
  const receipts = await apply(broker, draft, [entry]);
  if (removed) rows.put({ ...earlier, body: content });
  return receipts;
}

/** A leader may have more of the past than this store, and acknowledge messages from it. */
async function acknowledgeWhatIsLeft(
  broker: Broker,
  draft: Draft,
  entry: Entry<"acknowledgement">,
): Promise<Receipt[]> {
  const offsets = entry.value.offsets.filter((offset) => offset > draft.head.horizon);
  const [receipt] = await apply(broker, draft, [{
    ...entry,
    value: { ...entry.value, offsets },
  }]);
  const partly = offsets.length < entry.value.offsets.length;
  return [receipt.duplicate && partly ? draft.store(entry) : receipt];
}
