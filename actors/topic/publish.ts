import { Refusal } from "../../protocol/errors.ts";
import {
  blocks,
  type CommitRow,
  commits,
  nonces,
  records,
  type TopicRow,
  topics,
} from "../../store/tables.ts";
import { charge, type Holder } from "../conductor/directory.ts";
import { INTEREST } from "../feed.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";
import { missingBlocks, storeBlock } from "./blocks.ts";
import { missingCommits } from "./walk.ts";

type Event = Entry<"topic_event">;

/** Adds events of one topic to the draft: all of them, or none. */
export async function publish(draft: Draft, holder: Holder, entries: Event[]): Promise<Receipt[]> {
  const { attribution, value: { topic: id } } = entries[0];
  const { workspace } = attribution!;
  const topic = await draft.rows(topics, workspace).get(id) ?? newTopic(draft, id);

  const fresh = await judge(draft, topic, entries);
  if (fresh.size > 0) {
    await charge(draft, holder, fresh.values().reduce((sum, { body }) => sum + body.length, 0));
    for (const entry of fresh) await add(draft, topic, entry);
    draft.rows(topics, workspace).put(topic);
    draft.touched.add(INTEREST.topic(workspace, id));
  }
  const rows = await draft.rows(commits, topic.number).getAll(entries.map(({ value }) => value.id));
  return entries.map((entry, index) => ({
    offset: rows[index]!.offset,
    duplicate: !fresh.has(entry),
  }));
}

function newTopic(draft: Draft, topic: string): TopicRow {
  const number = draft.head.offset + 1;
  draft.rows(commits, number).assumeNone();
  draft.rows(nonces, number).assumeNone();
  return {
    topic,
    number,
    offset: number,
    length: 0,
    commits: 0,
    bytes: 0,
    width: 0,
    last_certificate: 0,
    hidden_floor: 0,
    refresh_offset: null,
    heads: {},
  };
}

/** Returns the events that are new, if all of them may be added. It changes nothing. */
async function judge(draft: Draft, topic: TopicRow, entries: Event[]): Promise<Set<Event>> {
  const stored = draft.rows(commits, topic.number);
  const storedBlocks = draft.rows(blocks, entries[0].attribution!.workspace);
  const carried = new Set<string>();
  const fresh = new Map<string, Event>();
  const usedNonces = new Set<string>();
  const [noParent, noBlock] = [new Set<string>(), new Set<string>()];

  for (const entry of entries) {
    const { id, nonce, parents, fileIds, stripped } = entry.value;
    const [earlier, twin] = [await stored.get(id), fresh.get(id)];
    if (earlier || twin) {
      const same = twin
        ? twin.value.stripped.toHex() === stripped.toHex()
        : await isSameEvent(draft, earlier!, entry);
      if (same) continue;
      throw new Refusal("event_conflict", `The commit ${id} was published in another event.`);
    }
    if (usedNonces.has(nonce) || await draft.rows(nonces, topic.number).get(nonce)) {
      throw new Refusal(
        "sequence_reused",
        `The publisher and seq ${nonce} belong to another event. They are the cipher's nonce, ` +
          "so seal this one again under a new seq.",
      );
    }
    for (const parent of parents) {
      const certificate = fresh.get(parent)?.value.certificate ??
        (await stored.get(parent))?.certificate;
      if (certificate === undefined || certificate) noParent.add(parent);
    }
    // Only those so far: a replay judges each event without the ones that follow it.
    for (const block of entry.value.blocks) carried.add(block.id);
    for (const file of fileIds) {
      if (!carried.has(file) && !await storedBlocks.get(file)) noBlock.add(file);
    }
    fresh.set(id, entry);
    usedNonces.add(nonce);
  }

  if (noParent.size > 0) {
    throw missingCommits([...noParent], "publish parents before their children");
  }
  if (noBlock.size > 0) throw missingBlocks([...noBlock], "upload the file_ids first");
  return new Set(fresh.values());
}

/** Once retention has removed a hidden commit's event, its nonce is all there is to compare. */
async function isSameEvent(draft: Draft, earlier: CommitRow, { value }: Event): Promise<boolean> {
  if (earlier.nonce !== value.nonce) return false;
  return !await draft.rows(records).get(earlier.offset) ||
    await draft.holds(earlier.offset, value.stripped);
}

async function add(draft: Draft, topic: TopicRow, entry: Event): Promise<void> {
  const { id, nonce, certificate, stripped } = entry.value;
  const rows = draft.rows(commits, topic.number);
  const parents = await rows.getAll(entry.value.parents) as CommitRow[];
  const { offset } = draft.store(entry, stripped);
  for (const block of entry.value.blocks) {
    await storeBlock(draft, entry.attribution!.workspace, block);
  }

  const position = ++topic.length;
  let covers = parents.reduce((most, parent) => Math.max(most, parent.covers), 0);
  if (certificate) {
    topic.last_certificate = position;
  } else {
    for (const { commit_id } of parents) {
      if (commit_id in topic.heads && delete topic.heads[commit_id]) topic.width--;
    }
    // Every commit leads to some head, so one that joins all the heads follows every commit.
    if (topic.width === 0) covers = position;
    topic.heads[id] = position;
    topic.width++;
    topic.commits++;
    topic.bytes += entry.body.length;
  }
  topic.offset = offset;

  const row: CommitRow = {
    commit_id: id,
    position,
    nonce,
    offset,
    size: entry.body.length,
    certificate: certificate ? 1 : 0,
    covers,
    hidden_offset: null,
    parents: parents.map((parent) => parent.position),
  };
  rows.put(row);
  draft.rows(nonces, topic.number).assume(row);
}
