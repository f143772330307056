/** A workspace's block store. Blocks are ciphertext under their hashes, shared by all its topics. */
import { Refusal } from "../../protocol/errors.ts";
import { childIds } from "../../protocol/topic/block.ts";
import { parseId } from "../../protocol/topic/id.ts";
import type { InspectedBlock } from "../../protocol/topic/inspect.ts";
import { type BlockRow, blocks } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { charge, type Holder } from "../conductor/directory.ts";
import { inRuns } from "../in_runs.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import { OUTFLOW } from "../memory.ts";
import type { Entry } from "../verifier/entry.ts";

const PAGE = { blocks: 512, bytes: 1024 * 1024 };

/** Adds the uploaded blocks that are new. */
export async function applyBlocks(
  draft: Draft,
  holder: Holder,
  entries: Entry<"block">[],
): Promise<Receipt[]> {
  const { workspace } = entries[0].attribution!;
  const rows = draft.rows(blocks, workspace);
  const known = await rows.getAll(entries.map(({ value }) => value.id));
  const fresh = entries.filter((_, index) => !known[index]);
  const sizes = new Map(fresh.map(({ value, body }) => [value.id, body.length]));
  if (sizes.size > 0) await charge(draft, holder, sizes.values().reduce((a, b) => a + b));

  const receipts = [];
  for (const entry of entries) {
    const earlier = await rows.get(entry.value.id);
    if (earlier) {
      receipts.push({ offset: earlier.offset, duplicate: true });
    } else {
      receipts.push(draft.store(entry, parseId(entry.value.id)));
      await storeBlock(draft, workspace, entry.value);
    }
  }
  return receipts;
}

/** Keeps a block of the record that was just appended, unless the workspace has it. */
export async function storeBlock(
  draft: Draft,
  workspace: string,
  block: InspectedBlock,
): Promise<void> {
  const rows = draft.rows(blocks, workspace);
  if (await rows.get(block.id)) return;
  const { id, content } = block;
  rows.put({ block_id: id, offset: draft.head.offset, size: content.length, body: content });
}

/** Blocks, and if asked all that are stored below them: each once, parents first, a page at a time. */
export async function* readBlocks(
  view: View,
  workspace: string,
  ids: readonly string[],
  { withChildren, visible }: { withChildren: boolean; visible: number },
): AsyncGenerator<InspectedBlock[]> {
  const seen = new Set(ids);
  // A set's iterator also visits what is added later.
  const queue = seen.values();
  for (let sent = 0; sent < seen.size;) {
    const page = queue.take(Math.min(PAGE.blocks, seen.size - sent)).toArray();
    sent += page.length;
    const rows = await view.fresh().rows(blocks, workspace).getAll(page);
    const found = rows.filter((row): row is BlockRow => row !== undefined && row.offset <= visible);
    for (const run of inRuns(found, PAGE.bytes)) {
      using room = await OUTFLOW.roomFor(view.tenant, run);
      const read = [];
      for (const row of run) {
        const content = await view.rows(blocks, workspace).bodyOf(row);
        read.push({ id: row.block_id, content });
        if (withChildren) { for (const id of childIds(content)) seen.add(id); }
      }
      room?.resize(0);
      yield read;
    }
  }
}

export function missingBlocks(missing: string[], remedy: string): Refusal {
  const detail = `${missing.length} of the blocks are not stored; ${remedy}.`;
  return new Refusal("missing_blocks", detail, { missing });
}
