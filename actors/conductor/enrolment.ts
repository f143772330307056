/** The records that bring a key into a tenant. */
import { Refusal } from "../../protocol/errors.ts";
import {
  isTenantRoot,
  narrow,
  requireCurrent,
  requireNarrowing,
} from "../../protocol/keys/authority.ts";
import { keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import { type GrantRow, grants, type KeyRow, keys } from "../../store/tables.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";
import { enrolled } from "./audit_notes.ts";
import { charge, type Holder, requireUnrevoked, rootGrantId } from "./directory.ts";
import type { Signer } from "./mod.ts";
import type { Trust } from "./trust.ts";

export async function admitGivenRoot(
  draft: Draft,
  entry: Entry<"given_root">,
  trust: Trust,
): Promise<Receipt> {
  const { tenant_id, trust_domain, public_key } = entry.value;
  if (tenant_id !== draft.tenant || !trust.includes(entry.value)) {
    throw new Refusal(
      "unresolvable_delegation",
      "The log takes a root on trust that was not given here. If you know that key, " +
        `pass --root ${draft.tenant}:${trust_domain}=${public_key}`,
    );
  }
  const known = await draft.rows(grants).get(grantIdOf(entry));
  return known ? { offset: known.offset, duplicate: true } : await enrol(draft, entry);
}

export async function admitRoot(
  draft: Draft,
  entry: Entry<"root">,
  signer: Signer,
): Promise<Receipt> {
  const known = await draft.rows(grants).get(grantIdOf(entry));
  if (!known || !await draft.holds(known.offset, entry.body)) {
    const { authority } = await signer();
    if (draft.head.offset === 0 ? authority.role !== "operator" : !isTenantRoot(authority)) {
      throw new Refusal(
        "capability_missing",
        "A tenant's first root is signed by the operator, and later ones by its `tenant` roots.",
      );
    }
    requireUnrevoked(known);
  }
  return known ? { offset: known.offset, duplicate: true } : await enrol(draft, entry);
}

export async function admitDelegation(
  draft: Draft,
  entry: Entry<"delegation">,
  signer: Signer,
): Promise<Receipt> {
  const delegation = entry.value;
  const known = await draft.rows(grants).get(delegation.delegation_id);
  if (known && await draft.holds(known.offset, entry.body)) {
    return { offset: known.offset, duplicate: true };
  }
  const issuer = await signer();
  requireNarrowing(issuer.authority, delegation);
  requireCurrent(narrow(issuer.authority, delegation), draft.now);
  if (known) {
    throw new Refusal(
      "event_conflict",
      "Another delegation has this delegation_id; choose a new one.",
    );
  }
  return await enrol(draft, entry, issuer);
}

export async function admitNodeKey(draft: Draft, entry: Entry<"node_key">): Promise<Receipt> {
  const key = await keyRowOf(draft, entry.value.public_key);
  const receipt = draft.store(entry);
  draft.rows(keys).put({ ...key, node_offset: key.node_offset ?? receipt.offset });
  draft.head.node_key_id = key.key_id;
  draft.head.keys_offset = receipt.offset;
  return receipt;
}

type Enrolment = Entry<"given_root" | "root" | "delegation">;

async function enrol(draft: Draft, entry: Enrolment, issuer?: Holder): Promise<Receipt> {
  const key = await keyRowOf(draft, entry.value.public_key);
  requireUnrevoked(key);
  if (issuer) await charge(draft, issuer, entry.body.length);

  const receipt = draft.store(entry);
  const grant: GrantRow = {
    grant_id: grantIdOf(entry),
    key_id: key.key_id,
    issuers: issuer?.path.map(({ grantId }) => grantId) ?? [],
    offset: receipt.offset,
    revoked_offset: null,
    statement: entry.value,
  };
  draft.rows(keys).put(key);
  draft.rows(grants).put(grant);
  draft.head.keys_offset = receipt.offset;
  draft.notes.push(enrolled(grant));
  return receipt;
}

function grantIdOf({ value }: Enrolment): string {
  if (value.kind === "delegation") return value.delegation_id;
  return rootGrantId(value.trust_domain, keyIdOf(parsePublicKey(value.public_key)));
}

async function keyRowOf(draft: Draft, publicKey: string): Promise<KeyRow> {
  const keyId = keyIdOf(parsePublicKey(publicKey));
  const known = await draft.rows(keys).get(keyId);
  return {
    node_offset: null,
    revoked_offset: null,
    ...known,
    key_id: keyId,
    public_key: publicKey,
  };
}
