/** Finding one's way around a tenant: workspaces, threads, what awaits an answer, and DAGs. */
import { workspacePrefix } from "../../protocol/envelope/subject.ts";
import { commits, interactions } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import { Filter } from "../reader/filter.ts";
import { itemsOf } from "../reader/page.ts";
import { findAt, latest } from "../reader/scan.ts";
import { describe, type TopicAddress } from "./topics.ts";

const MAX_PENDING = 200;

/** A page of a list that is sorted by name. */
export interface Paging {
  after: string;
  limit: number;
}

/** The workspaces that hold an envelope or a block, as far as the key's limits allow. */
export async function listWorkspaces(
  access: Access,
  { after, limit }: Paging,
): Promise<{ workspaces: string[]; next: string | null }> {
  access.require(["event.read", "topic.list"]);
  const { workspaces: allowed } = access.authority;
  const names = new Set(allowed?.filter((name) => name > after));
  for (const table of allowed ? [] : ["envelopes", "blocks"]) {
    let count = 0;
    for await (
      const name of distinct(access, "workspace", `${table} WHERE tenant = ?`, [], after)
    ) {
      names.add(name);
      if (++count > limit) break;
    }
  }
  const workspaces = [...names].sort().slice(0, limit);
  return { workspaces, next: names.size > limit ? workspaces.at(-1)! : null };
}

/** The threads in which the key can see something, each with the latest such offset. */
export async function listThreads(
  access: Access,
  workspace: string,
  { after, limit }: Paging,
): Promise<{ threads: { thread_id: string; offset: number }[]; next: string | null }> {
  access.require("event.read", workspace);
  const prefix = `${workspacePrefix(access.tenant, workspace)}.thread`;
  const all = Filter.within(access.authority, workspace, `${prefix}.*.>`);
  const named = all.places.map(([, , lane]) => lane);
  const inFamily = "envelopes WHERE tenant = ? AND workspace = ? AND family = 'thread'";
  const lanes = named.every(Boolean)
    ? named.filter((lane) => lane > after).sort()
    : distinct(access, "lane", inFamily, [workspace], after);

  const threads = [];
  for await (const lane of lanes) {
    const filter = Filter.within(access.authority, workspace, `${prefix}.${lane}.>`);
    const [offset] = await latest(access.view, filter, access.visible, 1);
    if (offset === undefined) continue;
    if (threads.length === limit) return { threads, next: threads.at(-1)!.thread_id };
    threads.push({ thread_id: lane, offset });
  }
  return { threads, next: null };
}

/** The newest requests that can still be resolved, as a JSON array of items with their places. */
export async function listPending(
  access: Access,
  workspace: string,
  before = Infinity,
): Promise<string[]> {
  access.require("event.read", workspace);
  const { view, authority, visible, broker } = access;
  const filter = Filter.within(authority, workspace);
  const found = [];
  for (let upTo = Math.min(visible, before - 1); upTo > 0 && found.length < MAX_PENDING;) {
    const open = await view.rows(interactions, workspace).select(
      `AND resolved_offset IS NULL AND "offset" <= ? AND coalesce(expires_at > ?, TRUE)
       ORDER BY "offset" DESC LIMIT ?`,
      [upTo, broker.clock(), MAX_PENDING],
    );
    for (const row of await findAt(view.fresh(), workspace, open.map(({ offset }) => offset))) {
      if (row && filter.accepts(row)) found.push(row);
    }
    upTo = open.length < MAX_PENDING ? 0 : open.at(-1)!.offset - 1;
  }
  return await itemsOf(view, found.slice(0, MAX_PENDING), true);
}

/** The shape of a topic's latest commits, or of those before a position, newest first. */
export async function listCommits(
  access: Access,
  address: TopicAddress,
  { before = Infinity, limit }: { before?: number; limit: number },
): Promise<{ commits: object[]; next: number | null }> {
  access.require("topic.read", address.workspace, address.topic);
  const topic = await describe(access, address);
  if (!topic) return { commits: [], next: null };
  const rows = await access.view.rows(commits, topic.number).select(
    "AND position <= ? AND position > ? ORDER BY position DESC LIMIT ?",
    [Math.min(topic.length, before - 1), topic.hidden_floor, limit + 1],
  );
  return {
    commits: rows.slice(0, limit).map((row) => ({
      commit_id: row.commit_id,
      position: row.position,
      parents: row.parents,
      offset: row.offset,
      publisher: row.nonce.split(" ")[0],
      bytes: row.size,
      state: row.certificate
        ? "certificate"
        : row.commit_id in topic.heads
        ? "head"
        : (row.hidden_offset ?? Infinity) <= topic.offset
        ? "hidden"
        : "ancestor",
    })),
    next: rows.length > limit ? rows[limit - 1].position : null,
  };
}

/** The values of an indexed column, in order, at one probe each however many rows share them. */
async function* distinct(
  { view, tenant }: Access,
  column: string,
  from: string,
  params: string[],
  after: string,
): AsyncGenerator<string> {
  const sql = `SELECT ${column} AS value FROM ${from} AND ${column} > ? ORDER BY 1 LIMIT 1`;
  while (true) {
    const [next] = await view.reader.all<{ value: string }>(sql, [tenant, ...params, after]);
    if (!next) return;
    yield after = next.value;
  }
}
