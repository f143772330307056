/** The one way in which records enter a log: on a leader, on a follower, or under verification. */
import { RegistryError } from "../../protocol/envelope/registry_error.ts";
import { Refusal } from "../../protocol/errors.ts";
import {
  type BrokerCapability,
  requireCapability,
  requireWithin,
} from "../../protocol/keys/authority.ts";
import { blocks, commits, nonces, topics } from "../../store/tables.ts";
import type { Broker } from "../broker.ts";
import type { Holder } from "../conductor/directory.ts";
import { wantRows } from "../conductor/envelopes.ts";
import { applyConsumerRecord } from "../consumer/records.ts";
import { applyHorizon } from "../retention/release.ts";
import { applyBlocks } from "../topic/blocks.ts";
import { topicName } from "../topic/mod.ts";
import type { Entry } from "../verifier/entry.ts";
import { asVerdict, type Draft, type Receipt } from "./draft.ts";

/** What stands or falls as one: a record, or one request's blocks, or its events for one topic. */
export type Write = Entry[];

/** A receipt for each record of a write, or the reason that none was taken. */
export type Verdict = Receipt[] | Refusal;

/** After judging this many writes in a row, the journal lets other requests have the thread. */
export const TURN = 256;

/** Judges each write in turn. Envelopes that lie together go to the conductor together. */
export async function applyEach(broker: Broker, draft: Draft, writes: Write[]): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  while (verdicts.length < writes.length) {
    const entries: Entry<"envelope">[] = [];
    for (let next; (next = writes[verdicts.length + entries.length]?.[0])?.kind === "envelope";) {
      entries.push(next);
    }
    if (entries.length === 0) {
      verdicts.push(await apply(broker, draft, writes[verdicts.length]).catch(asVerdict));
      continue;
    }
    const judged = await broker.conductors.ask(draft.tenant, { type: "envelopes", draft, entries });
    for (const one of judged) verdicts.push(one instanceof Refusal ? one : [one]);
  }
  return verdicts;
}

/**
 * Judges a write as of the draft's end, and adds it to the draft.
 *
 * @throws {Refusal} Having changed nothing, unless it is one that a retry can cure.
 */
export async function apply(broker: Broker, draft: Draft, write: Write): Promise<Receipt[]> {
  const [entry] = write;
  const { tenant } = draft;
  switch (entry.kind) {
    case "envelope": {
      const [verdict] = await applyEach(broker, draft, [write]);
      if (verdict instanceof Refusal) throw verdict;
      return verdict;
    }
    case "topic_event": {
      const holder = await authorise(broker, draft, entry, "topic.write");
      requireWithin(holder.authority, "topics", entry.value.topic);
      const entries = write as Entry<"topic_event">[];
      const name = topicName(tenant, entry.attribution!.workspace, entry.value.topic);
      return await broker.topics.ask(name, { type: "publish", draft, holder, entries });
    }
    case "topic_refresh": {
      const holder = await authorise(broker, draft, entry, "topic.refresh");
      requireWithin(holder.authority, "topics", entry.value.topic);
      const name = topicName(tenant, entry.attribution!.workspace, entry.value.topic);
      return [await broker.topics.ask(name, { type: "refresh", draft, holder, entry })];
    }
    case "block": {
      const holder = await authorise(broker, draft, entry, "topic.write");
      return await applyBlocks(draft, holder, write as Entry<"block">[]);
    }
    case "consumer":
    case "consumer_deletion":
    case "acknowledgement": {
      const holder = await authorise(broker, draft, entry, "event.consume");
      return [await applyConsumerRecord(broker, draft, holder, entry)];
    }
    case "horizon":
      return [applyHorizon(draft, entry)];
    case "registry":
      return [applyRegistry(broker, draft, entry)];
    default:
      return [await broker.conductors.ask(tenant, { type: "admit", draft, entry })];
  }
}

/** Names the rows that these entries will need, so that one query a table can fetch them all. */
export async function prefetch(draft: Draft, entries: readonly Entry[]): Promise<void> {
  const topicEvents: Entry<"topic_event">[] = [];
  for (const entry of entries) {
    const workspace = entry.attribution?.workspace;
    if (entry.kind === "envelope") {
      wantRows(draft, entry.value);
    } else if (entry.kind === "block") {
      draft.rows(blocks, workspace).want(entry.value.id);
    } else if (entry.kind === "topic_event") {
      topicEvents.push(entry);
      draft.rows(topics, workspace).want(entry.value.topic);
      const stored = draft.rows(blocks, workspace);
      for (const { id } of entry.value.blocks) stored.want(id);
      for (const id of entry.value.fileIds) stored.want(id);
    }
  }
  for (const { attribution, value } of topicEvents) {
    const topic = await draft.rows(topics, attribution!.workspace).get(value.topic);
    if (!topic) continue;
    for (const id of [value.id, ...value.parents]) draft.rows(commits, topic.number).want(id);
    draft.rows(nonces, topic.number).want(value.nonce);
  }
}

/** Judges the caller to whom a record is attributed. */
async function authorise(
  broker: Broker,
  draft: Draft,
  entry: Entry,
  capability: BrokerCapability,
): Promise<Holder> {
  const { tenant, head, now } = draft;
  const caller = entry.attribution!;
  const holder = await broker.conductors.ask(tenant, {
    type: "resolve",
    view: draft,
    head,
    caller,
    now,
  });
  requireCapability(holder.authority, capability);
  requireWithin(holder.authority, "workspaces", caller.workspace);
  return holder;
}

function applyRegistry(broker: Broker, draft: Draft, entry: Entry<"registry">): Receipt {
  try {
    draft.head.registry_digest = broker.registries.from(entry.value).digest;
  } catch (error) {
    throw error instanceof RegistryError ? new Refusal("bad_request", error.message) : error;
  }
  const receipt = draft.store(entry);
  // The registry decides what the roots of other domains may do.
  draft.head.registry_offset = draft.head.keys_offset = receipt.offset;
  return receipt;
}
