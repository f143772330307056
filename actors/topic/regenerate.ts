import { Refusal } from "../../protocol/errors.ts";
import { blockFromContent } from "../../protocol/topic/block.ts";
import { idText } from "../../protocol/topic/id.ts";
import { regenerate, strippedBlockIds } from "../../protocol/topic/stripped.ts";
import { blocks, type RecordRow, records } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";

/** The bodies of these records as they came in, with the blocks that were stripped put back. */
export async function wholeBodies(view: View, rows: readonly RecordRow[]): Promise<Uint8Array[]> {
  const stored = [];
  for (const row of rows) {
    const body = row.body ?? await view.rows(records).bodyOf(row);
    const ids = blockIdsIn(row, body);
    for (const id of ids) view.rows(blocks, row.attribution!.workspace).want(id);
    stored.push({ row, body, ids });
  }

  const bodies = [];
  for (const { row, body, ids } of stored) {
    const contents = new Map<string, Uint8Array>();
    for (const id of ids) {
      const workspaceBlocks = view.rows(blocks, row.attribution!.workspace);
      const block = await workspaceBlocks.get(id);
      if (!block) {
        const { offset } = row;
        throw new Refusal("offset_gone", `A block of the record at ${offset} is gone.`, { offset });
      }
      contents.set(id, block.body ??= await workspaceBlocks.bodyOf(block));
    }
    if (row.kind === "topic_event") bodies.push(regenerate(body, (id) => contents.get(id)!));
    else bodies.push(row.kind === "block" ? blockFromContent(contents.get(ids[0])!) : body);
  }
  return bodies;
}

/** The blocks that a record's stored body stands for. */
export function blockIdsIn({ kind }: RecordRow, body: Uint8Array): string[] {
  if (kind === "topic_event") return strippedBlockIds(body);
  return kind === "block" ? [idText(body)] : [];
}
