/** The records of consumers: definitions, deletions and acknowledgements. */
import { intersect, parsePattern, type Pattern } from "../../protocol/envelope/pattern.ts";
import { Refusal } from "../../protocol/errors.ts";
import { allows, type Authority, coversSubjects } from "../../protocol/keys/authority.ts";
import { type ConsumerRow, consumers, type MessageRow, messages } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { charge, type Holder } from "../conductor/directory.ts";
import { INTEREST } from "../feed.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import { Filter } from "../reader/filter.ts";
import type { Entry } from "../verifier/entry.ts";
import { LeaseBook } from "./lease_book.ts";
import { OffsetSet } from "./offset_set.ts";

/** The owner of a work queue's acknowledgements, and of its leases between two consumers. */
export const WORK_QUEUE = 0;

/** Outside the log: the owner under which the bridge marks the messages that it gave to NATS. */
export const BRIDGE = -1;

export async function applyConsumerRecord(
  broker: Broker,
  draft: Draft,
  holder: Holder,
  entry: Entry<"consumer" | "consumer_deletion" | "acknowledgement">,
): Promise<Receipt> {
  if (entry.kind === "consumer") return await define(broker, draft, holder, entry);
  const { workspace } = entry.attribution!;
  const consumer = await findConsumer(draft, holder.authority, workspace, entry.value.name);
  if (entry.kind === "acknowledgement") return await acknowledge(draft, consumer, entry);

  draft.rows(consumers, workspace).delete(consumer.name);
  new OffsetSet(draft, consumer.number).clear(draft);
  // A worker may still be at a command, so the next consumer must honour its lease.
  const held = await new LeaseBook(draft, consumer.number).drain();
  await new LeaseBook(draft, WORK_QUEUE).change(held.filter(({ queued }) => queued));
  draft.touched.add(INTEREST.consumer(workspace, consumer.name));
  return draft.store(entry);
}

/** @throws {Refusal} `not_found`, or `subject_authorisation` unless the key may see all that it delivers. */
export async function findConsumer(
  view: View,
  authority: Authority,
  workspace: string,
  name: string,
): Promise<ConsumerRow> {
  const consumer = await view.rows(consumers, workspace).get(name);
  if (!consumer) {
    throw new Refusal("not_found", `There is no consumer ${name}; define it with PUT.`);
  }
  requireMayUse(authority, consumer);
  return consumer;
}

export function mayUse(
  authority: Authority,
  { subject, agents }: Pick<ConsumerRow, "subject" | "agents">,
): boolean {
  return coversSubjects(authority, parsePattern(subject)) &&
    (agents?.every((agent) => allows(authority.agents, agent)) ?? !authority.agents);
}

export function filterOf(workspace: string, { subject, agents }: ConsumerRow): Filter {
  return new Filter(workspace, [parsePattern(subject)], agents);
}

export function isQueued(message: Pick<MessageRow, "queued_until">): boolean {
  return message.queued_until !== null;
}

export function offsetsOf(rows: readonly { offset: number }[]): number[] {
  return rows.map(({ offset }) => offset);
}

/** @throws {Refusal} `bad_request` unless each offset is that of a message for this consumer. */
export async function findMessages(
  view: View,
  workspace: string,
  consumer: ConsumerRow,
  offsets: readonly number[],
): Promise<MessageRow[]> {
  if (offsets.length === 0) return [];
  const filter = filterOf(workspace, consumer);
  return (await view.rows(messages, workspace).getAll(offsets)).map((row, index) => {
    if (row && filter.accepts(row)) return row;
    throw notDelivered(offsets[index]);
  });
}

export function notDelivered(offset: number): Refusal {
  return new Refusal("bad_request", `offsets: this consumer has not delivered ${offset}.`);
}

function requireMayUse(
  authority: Authority,
  consumer: Pick<ConsumerRow, "subject" | "agents">,
): void {
  if (mayUse(authority, consumer)) return;
  throw new Refusal(
    "subject_authorisation",
    "The consumer delivers more than the key's limits on subjects and agents let it see.",
  );
}

async function define(broker: Broker, draft: Draft, holder: Holder, entry: Entry<"consumer">) {
  const { workspace } = entry.attribution!;
  const { name, subject, ack_wait_ms, max_deliveries } = entry.value;
  const rows = draft.rows(consumers, workspace);
  const earlier = await rows.get(name);
  const base = earlier ?? { subject, agents: holder.authority.agents ?? null };
  requireMayUse(holder.authority, base);
  if (!earlier) {
    await requireOwnQueue(broker, draft, workspace, parsePattern(subject));
  } else if (earlier.subject !== subject) {
    throw new Refusal(
      "event_conflict",
      `The consumer ${name} has another subject; delete it first.`,
    );
  } else if (earlier.ack_wait_ms === ack_wait_ms && earlier.max_deliveries === max_deliveries) {
    return { offset: earlier.offset, duplicate: true };
  }
  await charge(draft, holder, entry.body.length);

  const { offset } = draft.store(entry);
  rows.put({ number: offset, scanned: 0, ...base, ...entry.value, offset });
  return { offset, duplicate: false };
}

/** A message of a work queue belongs to one consumer at most. */
async function requireOwnQueue(broker: Broker, draft: Draft, workspace: string, pattern: Pattern) {
  const { registry } = await broker.registries.at(draft, draft.head);
  const queued = registry.streamsFor(draft.tenant, workspace, 1)
    .filter((stream) => stream.retention === "workqueue")
    .flatMap((stream) => stream.subjects)
    .map((subject) => intersect(parsePattern(subject), pattern))
    .filter((shared) => !!shared);
  if (queued.length === 0) return;
  for (const other of await draft.rows(consumers, workspace).list()) {
    if (!queued.some((shared) => intersect(shared, parsePattern(other.subject)))) continue;
    throw new Refusal(
      "consumer_overlap",
      `The consumer ${other.name} takes some of these work-queue subjects; share it, or narrow subject.`,
    );
  }
}

async function acknowledge(draft: Draft, consumer: ConsumerRow, entry: Entry<"acknowledgement">) {
  const { offsets } = entry.value;
  const book = new LeaseBook(draft, consumer.number);
  const leases = await book.on(offsets);
  const [queued, streamed]: number[][] = [[], []];
  // A lease shows that its message is this consumer's. A follower has none, and looks each up.
  for (const lease of leases) if (lease) (lease.queued ? queued : streamed).push(lease.offset);
  const others = offsets.filter((_, index) => !leases[index]);
  for (const row of await findMessages(draft, entry.attribution!.workspace, consumer, others)) {
    (isQueued(row) ? queued : streamed).push(row.offset);
  }

  const added = [
    await new OffsetSet(draft, WORK_QUEUE).add(queued),
    await new OffsetSet(draft, consumer.number).add(streamed),
  ];
  if (!added.includes(true)) return { offset: draft.head.offset, duplicate: true };
  await book.change([], offsets);
  return draft.store(entry);
}

/** Those of a consumer's messages that are not yet done with. */
export async function unacknowledged<Row extends MessageRow>(
  view: View,
  consumer: ConsumerRow,
  rows: Row[],
): Promise<Row[]> {
  const rest = await without(view, WORK_QUEUE, rows, isQueued);
  return await without(view, consumer.number, rest, (row) => !isQueued(row));
}

/** Those of a consumer's messages that are neither done with nor given to NATS. */
export async function deliverable<Row extends MessageRow>(
  view: View,
  consumer: ConsumerRow,
  rows: Row[],
): Promise<Row[]> {
  return await unacknowledged(view, consumer, await without(view, BRIDGE, rows, isQueued));
}

/** Leaves out those that concern an owner and are in its set. */
async function without<Row extends MessageRow>(
  view: View,
  owner: number,
  rows: Row[],
  concerns: (row: MessageRow) => boolean,
): Promise<Row[]> {
  const concerned = rows.filter(concerns);
  if (concerned.length === 0) return rows;
  const found = await new OffsetSet(view, owner).among(offsetsOf(concerned));
  return found.size === 0 ? rows : rows.filter((row) => !found.has(row.offset));
}
