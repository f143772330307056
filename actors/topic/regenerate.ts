import { encodeEach } from "../../protocol/bare.ts";
import { Refusal } from "../../protocol/errors.ts";
import { writeBlock } from "../../protocol/topic/block.ts";
import { idText } from "../../protocol/topic/id.ts";
import { type Gap, gapsIn, writeWhole } from "../../protocol/topic/stripped.ts";
import { readSmallBodies } from "../../store/bodies.ts";
import type { Id } from "../../store/database.ts";
import { blockBodies, blocks, type RecordRow, records } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";

/** A record as it is stored. */
export interface Stripped extends Pick<RecordRow, "offset" | "kind"> {
  workspace?: string;
  body: Uint8Array;
}

/** The bodies of these records as they came in, with the blocks that were stripped put back. */
export async function wholeBodies(view: View, rows: readonly RecordRow[]): Promise<Uint8Array[]> {
  const stored: Stripped[] = [];
  for (const row of rows) {
    const body = row.body ?? await view.rows(records).bodyOf(row);
    stored.push({ ...row, workspace: row.attribution?.workspace, body });
  }
  return await fillGaps(view, stored);
}

/** The same, for records whose stored bodies are at hand. */
export async function fillGaps(view: View, stored: readonly Stripped[]): Promise<Uint8Array[]> {
  const gapped = stored.map((record) => ({ record, gaps: gapsOf(record) }));
  const contents = await contentsFor(view, gapped);
  const contentOf = (id: string) => contents.get(id)!;
  let size = 0;
  for (const { body } of stored) size += body.length;
  for (const { length } of contents.values()) size += length;

  return encodeEach(
    gapped,
    size,
    (writer, { record: { kind, body }, gaps }) =>
      kind === "block"
        ? writeBlock(writer, { content: contentOf(gaps[0].id) })
        : writeWhole(writer, body, gaps, contentOf),
  );
}

/** The blocks that a record's stored body stands for. */
export function gapsOf({ kind, body }: Pick<Stripped, "kind" | "body">): Gap[] {
  if (kind === "topic_event") return gapsIn(body);
  return kind === "block" ? [{ id: idText(body), at: 0 }] : [];
}

/**
 * Most blocks came with the record that needs them, and so lie in the order of the log. Ids are in
 * no order, so only the rest are looked up by id.
 */
async function contentsFor(
  view: View,
  gapped: readonly { record: Stripped; gaps: Gap[] }[],
): Promise<Map<Id, Uint8Array>> {
  const offsets = gapped.filter(({ gaps }) => gaps.length > 0).map(({ record }) => record.offset);
  // A lone record may be a draft's, whose blocks only a lookup by id would see.
  const contents = await readSmallBodies(
    view,
    blockBodies,
    "offset",
    gapped.length > 1 ? offsets : [],
  );

  const rest: (Stripped & { id: string })[] = [];
  for (const { record, gaps } of gapped) {
    for (const { id } of gaps) if (!contents.has(id)) rest.push({ ...record, id });
  }
  for (const { workspace, id } of rest) view.rows(blocks, workspace).want(id);
  for (const { workspace, id, offset } of rest) {
    const rows = view.rows(blocks, workspace);
    const block = await rows.get(id);
    if (!block) {
      throw new Refusal("offset_gone", `A block of the record at ${offset} is gone.`, { offset });
    }
    contents.set(id, block.body ??= await rows.bodyOf(block));
  }
  return contents;
}
