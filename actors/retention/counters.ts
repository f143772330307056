/** What a removed record leaves behind: its share of the counts by which later ones are judged. */
import { TRUST_DOMAINS } from "../../protocol/envelope/generated/tables.ts";
import type { Envelope } from "../../protocol/envelope/envelope.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Caller } from "../../protocol/log/record.ts";
import { conductors, counters, grants, signers, type Tally, usage } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { rootGrantId } from "../conductor/directory.ts";

/** A record that was charged to its author. */
export interface Charged {
  offset: number;
  size: number;
}

/** Keeps a record's bytes on the account of its author and of every issuer above. */
export async function countBytes(
  view: View,
  { keyId, chain }: Caller,
  { offset, size }: Charged,
  trustDomain = "tenant",
): Promise<void> {
  const asRoot = [trustDomain, ...TRUST_DOMAINS].map((domain) => rootGrantId(domain, keyId));
  const named = await view.rows(grants).getAll(chain.length > 0 ? [chain[0]] : asRoot);
  const own = named.find((grant) => grant && grant.offset < offset);
  for (const grantId of own ? [own.grant_id, ...own.issuers] : []) {
    await combine(view, `usage ${grantId}`, (bytes = 0) => bytes + size);
  }
}

export async function countEnvelope(view: View, envelope: Envelope, row: Charged): Promise<void> {
  const { signer_key_id: keyId, delegation_chain: chain, source_conductor_id: conductor } =
    envelope;
  await countBytes(view, { keyId, chain }, row, envelope.trust_domain);
  await combine(view, `sequence ${keyId}`, atLeast(envelope.sequence));
  if (conductor === undefined) return;
  const name = `epoch ${envelope.workspace_id} ${conductor}`;
  await combine(view, name, atLeast(envelope.conductor_epoch!));
}

/** Adds a snapshot's counter to the rows that the removed records once fed. */
export async function restoreCounter(view: View, { name, value }: Tally): Promise<void> {
  const [kind, id, conductor] = name.split(" ");
  if (kind === "usage" && id) {
    const bytes = (await view.rows(usage).get(id))?.bytes ?? 0;
    view.rows(usage).put({ grant_id: id, bytes: bytes + value });
  } else if (kind === "sequence" && id) {
    view.rows(signers).put({ key_id: id, sequence: value });
  } else if (kind === "epoch" && conductor) {
    view.rows(conductors, id).put({ conductor_id: conductor, epoch: value });
  } else {
    throw new Refusal("bad_request", "The snapshot has a counter of an unknown kind.");
  }
  view.rows(counters).put({ name, value });
}

async function combine(view: View, name: string, next: (old?: number) => number): Promise<void> {
  const rows = view.rows(counters);
  rows.put({ name, value: next((await rows.get(name))?.value) });
}

function atLeast(value: number): (old?: number) => number {
  return (old = value) => Math.max(old, value);
}
