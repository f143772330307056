/** Putting back the blocks that were taken out of records when they were stored. */
import { encodeEach, type Writer } from "../../protocol/bare.ts";
import { Refusal } from "../../protocol/errors.ts";
import { writeBlock } from "../../protocol/topic/block.ts";
import { idText } from "../../protocol/topic/id.ts";
import { writeWhole } from "../../protocol/topic/stripped.ts";
import { readSmallBodies } from "../../store/bodies.ts";
import { blockBodies, blocks, type RecordRow, records } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";

/** A record as it is stored. */
export interface Stripped extends Pick<RecordRow, "offset" | "kind"> {
  workspace?: string;
  body: Uint8Array;
}

type Need = [Stripped, id: string];

const NOTHING = new Uint8Array();

/** The bodies of these records as they came in. */
export async function wholeBodies(view: View, rows: readonly RecordRow[]): Promise<Uint8Array[]> {
  const stored: Stripped[] = [];
  for (const row of rows) {
    const body = row.body ?? await view.rows(records).bodyOf(row);
    stored.push({ ...row, workspace: row.attribution?.workspace, body });
  }
  return await fillGaps(view, stored);
}

/**
 * The same, for records whose stored bodies are at hand. Most blocks came with the record that needs
 * them, and so lie in the order of the log. Ids are in no order, so only the rest are looked up by id.
 */
export async function fillGaps(view: View, stored: readonly Stripped[]): Promise<Uint8Array[]> {
  // A lone record may be a draft's, whose blocks only a lookup by id would see.
  const gapped = stored.length > 1 ? stored.filter(({ kind }) => GAPPED.has(kind)) : [];
  const offsets = gapped.map(({ offset }) => offset);
  const brought = await readSmallBodies(view, blockBodies, "offset", offsets);
  let size = stored.reduce((sum, { body }) => sum + body.length, brought.bytes);

  const needs: Need[] = [];
  const encode = (otherwise: (record: Stripped, id: string) => Uint8Array) =>
    encodeEach(
      stored,
      size,
      (writer, record) => write(writer, record, (id) => brought.get(id) ?? otherwise(record, id)),
    );
  const bodies = encode((record, id) => (needs.push([record, id]), NOTHING));
  if (needs.length === 0) return bodies;

  const others = await lookUp(view, needs);
  for (const [, id] of needs) size += others.get(id)!.length;
  return encode((_, id) => others.get(id)!);
}

const GAPPED = new Set<Stripped["kind"]>(["topic_event", "block"]);

function write(writer: Writer, { kind, body }: Stripped, contentOf: (id: string) => Uint8Array) {
  if (kind === "topic_event") return writeWhole(writer, body, contentOf);
  if (kind === "block") return writeBlock(writer, { content: contentOf(idText(body)) });
  return writer.fixed(body);
}

async function lookUp(view: View, needs: readonly Need[]): Promise<Map<string, Uint8Array>> {
  const contents = new Map<string, Uint8Array>();
  for (const [{ workspace }, id] of needs) view.rows(blocks, workspace).want(id);
  for (const [{ workspace, offset }, id] of needs) {
    const rows = view.rows(blocks, workspace);
    const block = await rows.get(id);
    if (!block) {
      throw new Refusal("offset_gone", `A block of the record at ${offset} is gone.`, { offset });
    }
    contents.set(id, block.body ??= await rows.bodyOf(block));
  }
  return contents;
}
