/**
 * Finding the blocks that nothing needs. Writes keep no count of that, so a store without retention
 * pays nothing; instead a pass follows the log and notes each use of a block.
 */
import { childIds } from "../../protocol/topic/block.ts";
import { inspectBlock, type InspectedBlock, inspectEvent } from "../../protocol/topic/inspect.ts";
import type { Table } from "../../store/table.ts";
import {
  blocks,
  blockUses,
  looseBlocks,
  progress,
  type RecordRow,
  records,
} from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Draft } from "../journal/draft.ts";
import { wholeBodies } from "../topic/regenerate.ts";

/** The most that one step of retention reads of topic events and blocks. */
export const STEP = { rows: 256, bytes: 1024 * 1024 };

/** A block is needed by a record, known by its offset, or by a parent block. */
type User = number | string;

/** The first of these records with their whole bodies: about a step's worth, and at least one. */
export async function* withBodies(
  view: View,
  rows: readonly RecordRow[],
): AsyncGenerator<[RecordRow, Uint8Array]> {
  let bytes = 0;
  for (const row of rows) {
    // A stored body is stripped, so its size says nothing of the whole.
    const [body] = await wholeBodies(view, [row]);
    yield [row, body];
    if ((bytes += body.length) >= STEP.bytes) return;
  }
}

/** The offset up to which every use of a block has been noted. */
export async function notedUpTo(view: View): Promise<number> {
  return (await view.rows(progress).get("uses"))?.value ?? 0;
}

/** Notes the uses in the next records. Returns whether that reached the end of the log. */
export async function noteUses(draft: Draft): Promise<boolean> {
  let noted = await notedUpTo(draft);
  if (noted >= draft.base) return true;
  const rows = await draft.rows(records).select(
    `AND "offset" > ? AND kind IN ('topic_event', 'block') ORDER BY "offset" LIMIT ?`,
    [noted, STEP.rows],
  );
  for await (const [{ kind, offset, attribution }, body] of withBodies(draft, rows)) {
    const { workspace } = attribution!;
    const { blocks, fileIds } = kind === "block"
      ? { blocks: [inspectBlock(body)], fileIds: [] }
      : inspectEvent(body);
    const ids = [...blocks.map(({ id }) => id), ...fileIds];
    await add(draft, blockUses, ids.map((id) => useOf(workspace, id, offset)));
    for (const block of blocks) await noteChildren(draft, workspace, block);
    noted = offset;
  }
  const done = rows.length < STEP.rows && noted >= (rows.at(-1)?.offset ?? 0);
  draft.rows(progress).put({ name: "uses", value: done ? draft.base : noted });
  return done;
}

export function noteChildren(view: View, workspace: string, block: InspectedBlock): Promise<void> {
  return add(view, blockUses, childIds(block.content).map((id) => useOf(workspace, id, block.id)));
}

/** Ends one user's need of some blocks. */
export function release(view: View, workspace: string, ids: string[], user: User): Promise<void> {
  for (const id of ids) view.rows(blockUses).delete(useOf(workspace, id, user));
  return loosen(view, workspace, ids);
}

/** Marks blocks for {@linkcode sweepBlocks} to look at. */
export function loosen(view: View, workspace: string, ids: string[]): Promise<void> {
  return add(view, looseBlocks, ids.map((id) => `${workspace} ${id}`));
}

/** Removes some of the loose blocks that have no use left. Returns whether there were any to look at. */
export async function sweepBlocks(draft: Draft): Promise<boolean> {
  const loose = await draft.rows(looseBlocks).select("LIMIT ?", [STEP.rows]);
  if (loose.length === 0) return false;
  // The lock is held, so no commit can come to need a block between this and the removal.
  if (!await noteUses(draft)) return true;
  const justUsed = new Set(
    draft.rows(blockUses).written().map(([, { name }]) => name.split(" ", 2).join(" ")),
  );
  const looked = [];
  const orphans = new Set<string>();
  let bytes = 0;
  for (const { name } of loose) {
    if (bytes >= STEP.bytes) break;
    looked.push(name);
    const uses = await draft.rows(blockUses)
      .select("AND name > ? AND name < ? LIMIT 1", [`${name} `, `${name}!`]);
    const [workspace, id] = name.split(" ");
    const rows = draft.rows(blocks, workspace);
    const block = uses.length === 0 && !justUsed.has(name) && await rows.get(id);
    if (!block) continue;
    const children = childIds(await rows.bodyOf<Uint8Array>(block));
    await release(draft, workspace, children, id);
    for (const child of children) orphans.add(`${workspace} ${child}`);
    rows.delete(id);
    bytes += block.size;
  }
  for (const name of looked) if (!orphans.has(name)) draft.rows(looseBlocks).delete(name);
  return true;
}

function useOf(workspace: string, id: string, user: User): string {
  return `${workspace} ${id} ${user}`;
}

async function add(view: View, table: Table<{ name: string }>, names: string[]): Promise<void> {
  const rows = view.rows(table);
  const known = await rows.getAll(names);
  names.forEach((name, index) => known[index] ?? rows.put({ name }));
}
