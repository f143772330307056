/** What a token's holder can ask of topics. */
import { Refusal } from "../../protocol/errors.ts";
import { splitEvents } from "../../protocol/topic/event.ts";
import type { TopicRefresh } from "../../protocol/topic/refresh.ts";
import { Table } from "../../store/table.ts";
import { commits, type TopicRow } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import type { Receipt } from "../journal/draft.ts";
import { submit } from "../journal/intake.ts";
import { readJsonRecord } from "../journal/json_record.ts";
import { topicName } from "../topic/mod.ts";
import {
  gone,
  readEvents,
  type StoredEvent,
  type TopicSync,
  type TopicSyncReq,
} from "../topic/sync.ts";

/** A topic, within a tenant. */
export interface TopicAddress {
  workspace: string;
  topic: string;
}

type TopicSummary = Pick<TopicRow, "topic" | "commits" | "bytes">;

const SUMMARIES = new Table<TopicSummary & { offset: number }>("topics", {
  scope: ["workspace"],
  id: "topic",
  values: ["offset", "commits", "bytes"],
});

/** Publishes encoded events that lie back to back: all of them, or none. */
export async function publishTopicEvents(
  access: Access,
  address: TopicAddress,
  bytes: Uint8Array,
): Promise<{ results: ({ commit_id: string } & Receipt)[]; heads: string[] }> {
  access.require("topic.write", address.workspace, address.topic);
  const attribution = access.attribution(address.workspace);
  const records = splitEvents(bytes).map((body) => ({
    kind: "topic_event" as const,
    attribution,
    body,
  }));
  if (records.length === 0) throw new Refusal("malformed_event", "The body holds no event.");
  const accepted = await submit(access.broker, access.tenant, records, ({ value }) => {
    if (value.topic === address.topic) return;
    throw new Refusal(
      "malformed_event",
      `An event is for the topic ${value.topic}; publish it there.`,
    );
  });
  const results = accepted.map(({ entry, receipt }) => ({ commit_id: entry.value.id, ...receipt }));
  const offset = results.reduce((most, { offset }) => Math.max(most, offset), access.head.offset);
  return { results, heads: headsOf(await describe(access, address, offset)) };
}

export async function refreshTopic(
  access: Access,
  address: TopicAddress,
  body: Uint8Array,
): Promise<Receipt> {
  access.require("topic.refresh", address.workspace, address.topic);
  const record = {
    kind: "topic_refresh" as const,
    attribution: access.attribution(address.workspace),
    body,
  };
  const [{ receipt }] = await submit(access.broker, access.tenant, [record], ({ value }) => {
    if (value.topic === address.topic) return;
    throw new Refusal("bad_request", `topic must be ${address.topic}, as in the request's path.`);
  });
  return receipt;
}

export async function describeTopic(
  access: Access,
  address: TopicAddress,
): Promise<{ heads: string[]; commits: number; refresh?: TopicRefresh }> {
  access.require("topic.read", address.workspace, address.topic);
  const topic = await describe(access, address);
  const refresh = topic?.refresh_offset
    ? await readJsonRecord<TopicRefresh>(access.view, topic.refresh_offset)
    : undefined;
  return { heads: headsOf(topic), commits: topic?.commits ?? 0, refresh };
}

export async function syncTopic(
  access: Access,
  address: TopicAddress,
  request: TopicSyncReq,
): Promise<TopicSync> {
  const { broker, tenant, view, head: { offset } } = access;
  access.require("topic.read", address.workspace, address.topic);
  const name = topicName(tenant, address.workspace, address.topic);
  const sync = await broker.topics.ask(name, { type: "sync", view, offset, request });
  await access.reveal(sync.topic?.offset);
  return sync;
}

export async function readCommit(
  access: Access,
  address: TopicAddress,
  id: string,
): Promise<StoredEvent> {
  access.require("topic.read", address.workspace, address.topic);
  const topic = await describe(access, address);
  const row = topic && await access.view.rows(commits, topic.number).get(id);
  if (!row || row.offset > topic.offset) {
    throw new Refusal("not_found", "The topic has no such commit.");
  }
  if (row.hidden_offset) gone(row);
  return (await readEvents(access.view, address.workspace, [row]))[0];
}

/** The topics that the caller's limits allow, by id. */
export async function listTopics(
  access: Access,
  workspace: string,
  { after, limit }: { after: string; limit: number },
): Promise<{ topics: TopicSummary[]; next: string | null }> {
  access.require("topic.list", workspace);
  const rows = access.view.rows(SUMMARIES, workspace);
  const allowed = access.authority.topics?.filter((topic) => topic > after).sort();
  const found = allowed
    ? (await rows.getAll([...new Set(allowed)])).filter((row) => !!row)
    : await rows.select("AND topic > ? ORDER BY topic LIMIT ?", [after, limit + 1]);
  const page = found.slice(0, limit);
  await access.reveal(Math.max(0, ...page.map(({ offset }) => offset)));
  return {
    topics: page.map(({ topic, commits, bytes }) => ({ topic, commits, bytes })),
    next: found.length > limit ? page.at(-1)!.topic : null,
  };
}

/** The topic as of an offset or later, once that may be shown. The caller has checked authority. */
export async function describe(
  access: Access,
  { workspace, topic }: TopicAddress,
  offset: number = access.head.offset,
): Promise<TopicRow | undefined> {
  const { broker, tenant, view } = access;
  const name = topicName(tenant, workspace, topic);
  const row = await broker.topics.ask(name, { type: "describe", view, offset });
  await access.reveal(row?.offset);
  return row;
}

export function headsOf(topic: TopicRow | undefined): string[] {
  return Object.keys(topic?.heads ?? {});
}
