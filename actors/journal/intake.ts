/** The way from a request's bytes to the journal: verify, append, wait for followers. */
import { Refusal } from "../../protocol/errors.ts";
import { parsePublicKey } from "../../protocol/keys/key_id.ts";
import type { LogRecord } from "../../protocol/log/record.ts";
import { envelopes, keys } from "../../store/tables.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { refused } from "../conductor/audit_notes.ts";
import { UNSTORED } from "../conductor/envelopes.ts";
import { type Entry, isRejection, type Rejection, type Suspect } from "../verifier/entry.ts";
import type { Verdict, Write } from "./apply.ts";
import type { Receipt } from "./draft.ts";

/** The receipt for an envelope. One of a `core` type has no place in the log. */
export type EnvelopeReceipt = { event_id: string } & Partial<Receipt>;

/** Is called once a signature for a tenant has proved good, and may refuse the whole request. */
export type Fence = (tenant: string) => Promise<void>;

/**
 * Publishes envelopes, of any tenants. Each stands or falls alone, and they keep their order.
 *
 * @throws {Refusal} Only one that a retry can cure, in which case some may have been stored.
 */
export async function publishEnvelopes(
  broker: Broker,
  bodies: Uint8Array[],
  fence?: Fence,
): Promise<(EnvelopeReceipt | Refusal)[]> {
  return (await appendEnvelopes(broker, bodies, fence)).map(({ verdict, suspect, proven }) => {
    if (verdict instanceof Refusal) {
      if (suspect.tenant) {
        broker.auditor.note(suspect.tenant, [refused(verdict.toJSON(), suspect, proven)]);
      }
      return verdict;
    }
    const [{ offset, duplicate }] = verdict;
    const event_id = suspect.eventId!;
    return offset === UNSTORED ? { event_id } : { event_id, offset, duplicate };
  });
}

interface Judged {
  verdict: Verdict;
  suspect: Suspect;
  /** Whether its signature was good. */
  proven: boolean;
}

/** As {@linkcode publishEnvelopes}, but leaves refusals out of the audit trail. */
export async function appendEnvelopes(
  broker: Broker,
  bodies: Uint8Array[],
  fence?: Fence,
): Promise<Judged[]> {
  const checked = await verify(broker, bodies.map((body) => ({ kind: "envelope", body })));
  const verdicts = new Map<Entry, Verdict>();
  const entries: Entry<"envelope">[] = [];
  for (const entry of checked as (Entry<"envelope"> | Rejection)[]) {
    // A follower may not have heard of the key yet, so its verdict would mislead.
    const tenant = isRejection(entry) ? entry.suspect?.tenant : entry.value.tenant;
    if (tenant) broker.requireLeader(tenant);
    if (isRejection(entry)) continue;
    const refusal = broker.extensions.map((extension) => extension.screen?.(entry)).find(Boolean);
    if (refusal && !await isStored(broker, entry)) verdicts.set(entry, refusal);
    else entries.push(entry);
  }
  await Promise.all(
    Map.groupBy(entries, ({ value }) => value.tenant).entries().map(async ([tenant, ofTenant]) => {
      await fence?.(tenant);
      const judged = await append(broker, tenant, ofTenant.map((entry) => [entry]));
      for (const [index, entry] of ofTenant.entries()) {
        const verdict = judged[index];
        verdicts.set(entry, verdict);
        if (verdict instanceof Refusal || verdict[0].offset !== UNSTORED) continue;
        const { workspace, subject, agents } = entry.value;
        const text = new TextDecoder().decode(entry.body);
        broker.feed.relay(tenant, { workspace, subject, agents, text });
        for (const extension of broker.extensions) {
          extension.relay?.({ ...entry, body: entry.body.slice() });
        }
      }
    }),
  );
  broker.verifiers.release(entries);
  return checked.map((one) =>
    isRejection(one)
      ? { verdict: Refusal.from(one.problem), suspect: one.suspect ?? {}, proven: false }
      : { verdict: verdicts.get(one)!, suspect: one.value as Suspect, proven: true }
  );
}

/** A retry gets its first receipt, whatever local policy now says. */
async function isStored({ database }: Broker, { value }: Entry<"envelope">): Promise<boolean> {
  const rows = new View(database, value.tenant).rows(envelopes, value.workspace);
  return await rows.get(value.eventId) !== undefined;
}

/**
 * Verifies and appends records that stand or fall as one.
 *
 * @param expect A further check of each entry, against the request that brought it.
 */
export async function submit<Kind extends LogRecord["kind"]>(
  broker: Broker,
  tenant: string,
  records: (LogRecord & { kind: Kind })[],
  expect?: (entry: Entry<Kind>) => void | Promise<void>,
): Promise<{ entry: Entry<Kind>; receipt: Receipt }[]> {
  if (records.length === 0) return [];
  broker.requireLeader(tenant);
  const entries = (await verify(broker, records, tenant)).map((one, index) => {
    if (!isRejection(one)) return one as Entry<Kind>;
    const place = records.length > 1 ? `Item ${index + 1}: ` : "";
    throw Refusal.from({ ...one.problem, detail: place + one.problem.detail });
  });
  for (const entry of expect ? entries : []) await expect!(entry);
  const [verdict] = await append(broker, tenant, [entries]);
  if (verdict instanceof Refusal) throw verdict;
  return entries.map((entry, index) => ({ entry, receipt: verdict[index] }));
}

/** Appends writes whose checks are done, and resolves when their receipts may be given. */
export async function append(broker: Broker, tenant: string, writes: Write[]): Promise<Verdict[]> {
  broker.requireLeader(tenant);
  const verdicts = await broker.journals.ask(tenant, { type: "append", writes });
  let highest = 0;
  for (const verdict of verdicts) {
    if (verdict instanceof Refusal) continue;
    for (const { offset } of verdict) highest = Math.max(highest, offset);
  }
  await broker.watermark.reach(tenant, highest);
  return verdicts;
}

/** The public keys with these ids that may have a say in a tenant. */
export async function findKeys(
  broker: Broker,
  tenant: string,
  keyIds: string[],
): Promise<Map<string, Uint8Array>> {
  const { database, node, trust } = broker;
  const found = new Map<string, Uint8Array>();
  for (const row of await new View(database, tenant).rows(keys).getAll([...new Set(keyIds)])) {
    if (row?.public_key) found.set(row.key_id, parsePublicKey(row.public_key));
  }
  if (keyIds.includes(node.keyId)) found.set(node.keyId, node.publicKey);
  if (trust.operatorKeyId && keyIds.includes(trust.operatorKeyId)) {
    found.set(trust.operatorKeyId, trust.operatorKey!);
  }
  return found;
}

function verify(
  broker: Broker,
  records: LogRecord[],
  tenant?: string,
): Promise<(Entry | Rejection)[]> {
  return broker.verifiers.verify(records, {
    tenant,
    registry: broker.registries.own,
    findKeys: (tenant, keyIds) => findKeys(broker, tenant, keyIds),
  });
}
