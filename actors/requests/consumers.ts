/** What a token's holder can ask of durable consumers. */
import { Refusal } from "../../protocol/errors.ts";
import { type Bodies, checkUnsigned } from "../../protocol/log/bodies.ts";
import { type ConsumerRow, consumers } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import { LeaseBook } from "../consumer/lease_book.ts";
import type { Rescheduling } from "../consumer/leases.ts";
import { consumerName } from "../consumer/mod.ts";
import {
  deliverable,
  filterOf,
  findConsumer,
  findMessages,
  mayUse,
  notDelivered,
} from "../consumer/records.ts";
import { gather } from "../core/gather.ts";
import { INTEREST } from "../feed.ts";
import { append } from "../journal/intake.ts";
import { OUTFLOW } from "../memory.ts";
import { PAGE } from "../reader/page.ts";
import { scan, textOf } from "../reader/scan.ts";
import type { Entry } from "../verifier/entry.ts";

/** A consumer, within a tenant. */
export interface ConsumerAddress {
  workspace: string;
  name: string;
}

/** A message as a worker gets it. */
export interface Message {
  offset: number;
  delivery: number;
  /** The envelope's canonical text. */
  text: string;
}

const MAX_COUNTED = 10_000;
const MAX_PARKED_LISTED = 1000;

/** Returns whether it is new. */
export async function defineConsumer(
  access: Access,
  workspace: string,
  definition: Bodies["consumer"],
): Promise<boolean> {
  access.require("event.consume", workspace);
  const existed = await access.view.rows(consumers, workspace).get(definition.name);
  await write(access, workspace, "consumer", definition);
  return !existed;
}

export async function deleteConsumer(
  access: Access,
  { workspace, name }: ConsumerAddress,
): Promise<void> {
  access.require("event.consume", workspace);
  await write(access, workspace, "consumer_deletion", { name });
}

export async function listConsumers(access: Access, workspace: string): Promise<object[]> {
  access.require("event.consume", workspace);
  const rows = await access.view.rows(consumers, workspace).select("ORDER BY name", []);
  const statuses = [];
  for (const row of rows) {
    if (mayUse(access.authority, row)) statuses.push(await statusOf(access, workspace, row));
  }
  return statuses;
}

export async function inspectConsumer(access: Access, address: ConsumerAddress): Promise<object> {
  return await statusOf(access, address.workspace, await find(access, address));
}

/** Leases the next messages, waiting a while for the first. */
export async function pull(
  access: Access,
  address: ConsumerAddress,
  { max, waitMs }: { max: number; waitMs: number },
  signal: AbortSignal,
): Promise<Message[]> {
  const { broker, tenant } = access;
  const { workspace, name } = address;
  broker.requireLeader(tenant);
  const { interests } = filterOf(workspace, await find(access, address));
  interests.push(INTEREST.consumer(workspace, name));

  const leased = await access.poll(interests, waitMs, signal, async (renewed, lookAgainIn) => {
    const actor = consumerName(tenant, workspace, name, (await find(renewed, address)).number);
    const { visible } = renewed;
    await gather();
    const { deliveries, retryAt } = await broker.consumers.ask(actor, {
      type: "pull",
      max,
      visible,
    });
    lookAgainIn(retryAt - broker.clock());
    return deliveries.length > 0 ? deliveries : undefined;
  });
  using _room = await OUTFLOW.roomFor(tenant, leased?.map(({ row }) => row) ?? []);
  const messages = [];
  for (const { row, delivery } of leased ?? []) {
    messages.push({
      offset: row.offset,
      delivery,
      text: row.body ?? await textOf(access.view, row),
    });
  }
  return messages;
}

/** Resolves once the messages will never be handed out again. */
export async function acknowledge(
  access: Access,
  address: ConsumerAddress,
  offsets: number[],
): Promise<void> {
  access.broker.requireLeader(access.tenant);
  const { scanned } = await find(access, address);
  const early = offsets.find((offset) => offset > scanned);
  if (early !== undefined) throw notDelivered(early);
  const { workspace, name } = address;
  await gather();
  await write(access, workspace, "acknowledgement", { name, offsets: [...new Set(offsets)] });
}

export async function reschedule(
  access: Access,
  address: ConsumerAddress,
  { offsets, deliveries }: { offsets: number[]; deliveries?: number[] },
  how: Rescheduling,
): Promise<void> {
  const { broker, tenant, view } = access;
  broker.requireLeader(tenant);
  const consumer = await find(access, address);
  const rows = await findMessages(view, address.workspace, consumer, offsets);
  const actor = consumerName(tenant, address.workspace, address.name, consumer.number);
  await broker.consumers.ask(actor, { type: "reschedule", rows, how, deliveries });
}

async function find(access: Access, { workspace, name }: ConsumerAddress): Promise<ConsumerRow> {
  access.require("event.consume", workspace);
  const consumer = await findConsumer(access.view, access.authority, workspace, name);
  await access.reveal(consumer.offset);
  return consumer;
}

async function write<Kind extends keyof Bodies>(
  access: Access,
  workspace: string,
  kind: Kind,
  value: Bodies[Kind],
) {
  const entry = checkUnsigned(kind, value, access.attribution(workspace)) as Entry;
  const [verdict] = await append(access.broker, access.tenant, [[entry]]);
  if (verdict instanceof Refusal) throw verdict;
}

async function statusOf(
  { broker, view, visible }: Access,
  workspace: string,
  consumer: ConsumerRow,
) {
  const { name, subject, ack_wait_ms, max_deliveries, number } = consumer;
  const now = broker.clock();
  const parked: { offset: number; deliveries: number }[] = [];
  let [held, waiting] = [0, 0];
  for await (const leases of new LeaseBook(view, number).stored()) {
    for (const { offset, deliveries, dueAt } of leases) {
      // A spent lease is parked by the next pull, but counts as parked from the moment that it ends.
      if (dueAt !== null && dueAt > now) held++;
      else if (dueAt !== null && deliveries < max_deliveries) waiting++;
      else if (parked.length < MAX_PARKED_LISTED) parked.push({ offset, deliveries });
    }
  }

  const filter = filterOf(workspace, consumer);
  for (let after = consumer.scanned; after < visible && waiting < MAX_COUNTED;) {
    const { rows, scanned } = await scan(view, filter, after, visible, {
      ...PAGE,
      bytes: Infinity,
    });
    const live = rows.filter((row) => now < (row.queued_until ?? Infinity));
    waiting += (await deliverable(view.fresh(), consumer, live)).length;
    after = scanned;
  }
  waiting = Math.min(waiting, MAX_COUNTED);
  return { name, subject, ack_wait_ms, max_deliveries, waiting, in_flight: held, parked };
}
