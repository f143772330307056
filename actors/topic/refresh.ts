import { Refusal } from "../../protocol/errors.ts";
import { type CommitRow, commits, topics } from "../../store/tables.ts";
import { charge, type Holder } from "../conductor/directory.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";
import { difference, missingCommits } from "./walk.ts";

const VISIBLE_IN_SPAN =
  `${commits.inScope} AND position BETWEEN ? AND ? AND certificate = 0 AND hidden_offset IS NULL`;

/** Hides the strict ancestors of the named heads. Their rows stay, as tombstones. */
export async function refresh(
  draft: Draft,
  holder: Holder,
  entry: Entry<"topic_refresh">,
): Promise<Receipt> {
  const { workspace_id: workspace, heads: ids } = entry.value;
  const topic = await draft.rows(topics, workspace).get(entry.value.topic);
  const rows = draft.rows(commits, topic?.number ?? 0);
  const named = await rows.getAll(ids);
  const missing = ids.filter((_, index) => named[index]?.certificate !== 0);
  if (!topic || missing.length > 0) {
    throw missingCommits(missing, "publish them before the refresh");
  }
  if (topic.offset > draft.base) {
    throw new Refusal("bad_request", "A refresh must come before its topic's events in a batch.");
  }

  const heads = named as CommitRow[];
  const floor = heads.reduce((most, head) => Math.max(most, floorBelow(head)), topic.hidden_floor);
  const spans = await difference(
    rows,
    { tips: heads.flatMap((head) => head.parents), floor },
    { tips: [], floor: topic.hidden_floor },
    (row) => row.hidden_offset !== null,
  );
  const hidden = { commits: 0, bytes: 0 };
  for (const span of spans) {
    const [sum] = await draft.reader.all<typeof hidden>(
      `SELECT count(*) AS commits, CAST(coalesce(sum(size), 0) AS BIGINT) AS bytes
       FROM commits WHERE ${VISIBLE_IN_SPAN}`,
      [draft.tenant, topic.number, ...span],
    );
    hidden.commits += sum.commits;
    hidden.bytes += sum.bytes;
  }
  // Anyone who has seen an old refresh can send it again. That must not make it the latest.
  if (hidden.commits === 0 && topic.refresh_offset) {
    return { offset: topic.refresh_offset, duplicate: true };
  }
  await charge(draft, holder, entry.body.length);

  const receipt = draft.store(entry);
  for (const span of spans) {
    draft.execute({
      sql: `UPDATE commits SET hidden_offset = ? WHERE ${VISIBLE_IN_SPAN}`,
      params: [receipt.offset, draft.tenant, topic.number, ...span],
    });
  }
  draft.rows(topics, workspace).put({
    ...topic,
    offset: receipt.offset,
    commits: topic.commits - hidden.commits,
    bytes: topic.bytes - hidden.bytes,
    hidden_floor: floor,
    refresh_offset: receipt.offset,
  });
  return receipt;
}

/** Every commit up to this position is a strict ancestor of the head. */
function floorBelow({ covers, position }: CommitRow): number {
  return Math.min(covers, position - 1);
}
