/** What a token's holder can ask of a workspace's blocks. A limit on topics does not bear on them. */
import { splitBlocks } from "../../protocol/topic/block.ts";
import type { InspectedBlock } from "../../protocol/topic/inspect.ts";
import { blockOffsets } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import { submit } from "../journal/intake.ts";
import { missingBlocks, readBlocks } from "../topic/blocks.ts";

/** Stores encoded blocks that lie back to back, and returns their ids. */
export async function putBlocks(
  access: Access,
  workspace: string,
  bytes: Uint8Array,
): Promise<string[]> {
  access.require("topic.write", workspace);
  const attribution = access.attribution(workspace);
  const records = splitBlocks(bytes).map((body) => ({ kind: "block" as const, attribution, body }));
  return (await submit(access.broker, access.tenant, records)).map(({ entry }) => entry.value.id);
}

export async function blocksExist(
  access: Access,
  workspace: string,
  ids: readonly string[],
): Promise<{ found: string[]; missing: string[] }> {
  access.require(["topic.read", "topic.write"], workspace);
  const distinct = [...new Set(ids)];
  const rows = await access.view.rows(blockOffsets, workspace).getAll(distinct);
  const { found = [], missing = [] } = Object.groupBy(
    distinct,
    (_, index) => (rows[index]?.offset ?? Infinity) <= access.visible ? "found" : "missing",
  );
  return { found, missing };
}

/** @throws {Refusal} `missing_blocks` before anything is read, if one of `ids` is not stored. */
export async function getBlocks(
  access: Access,
  workspace: string,
  ids: readonly string[],
  withChildren: boolean,
): Promise<AsyncIterable<InspectedBlock[]>> {
  access.require("topic.read", workspace);
  const { missing } = await blocksExist(access, workspace, ids);
  if (missing.length > 0) throw missingBlocks(missing, "ask only for those that exist");
  return access.guard(
    readBlocks(access.view, workspace, ids, { withChildren, visible: access.visible }),
  );
}
