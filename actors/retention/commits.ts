import { inspectEvent } from "../../protocol/topic/inspect.ts";
import { kept, progress, records } from "../../store/tables.ts";
import type { Draft } from "../journal/draft.ts";
import { release, STEP, withBodies } from "./blocks.ts";
import { countBytes } from "./counters.ts";

/**
 * Replaces with tombstones the next few events that a refresh below the horizon has hidden. Returns
 * whether there were any.
 */
export async function sweepCommits(draft: Draft): Promise<boolean> {
  const marks = await draft.rows(progress).getAll(["refresh", "commit"]);
  const hidden = await draft.reader.all<{ hidden_offset: number; offset: number; nonce: string }>(
    `SELECT hidden_offset, "offset", nonce FROM commits
     WHERE tenant = ? AND (hidden_offset, "offset") > (?, ?) AND hidden_offset <= ?
     ORDER BY hidden_offset, "offset" LIMIT ?`,
    [draft.tenant, ...marks.map((mark) => mark?.value ?? 0), draft.head.horizon, STEP.rows],
  );
  if (hidden.length === 0) return false;
  const offsets = hidden.map(({ offset }) => offset);
  // A store that began from a snapshot has some of them as tombstones already.
  const rows = (await draft.rows(records).getAll(offsets)).filter((row) => !!row);
  await draft.rows(kept).getAll(offsets);

  let last = hidden.at(-1)!;
  for await (const [{ offset, attribution }, body] of withBodies(draft, rows)) {
    const { workspace } = attribution!;
    const { topic, id, parents, blocks, fileIds } = inspectEvent(body);
    last = hidden[offsets.indexOf(offset)];
    const tombstone = { workspace, topic, id, nonce: last.nonce, size: body.length, parents };
    draft.rows(kept).put({ ...(await draft.rows(kept).get(offset))!, tombstone });
    draft.rows(records).delete(offset);
    await countBytes(draft, attribution!, { offset, size: body.length });
    await release(draft, workspace, [...blocks.map(({ id }) => id), ...fileIds], offset);
  }
  draft.rows(progress).put({ name: "refresh", value: last.hidden_offset });
  draft.rows(progress).put({ name: "commit", value: last.offset });
  return true;
}
