/** Follows a caller's chain of delegations up to a root. */
import { TRUST_DOMAINS } from "../../protocol/envelope/generated/tables.ts";
import { Refusal } from "../../protocol/errors.ts";
import {
  type Authority,
  narrow,
  NODE_AUTHORITY,
  OPERATOR_AUTHORITY,
  rootAuthority,
  type SigningRule,
} from "../../protocol/keys/authority.ts";
import type { Delegation } from "../../protocol/keys/statements.ts";
import type { Caller } from "../../protocol/log/record.ts";
import { type GrantRow, grants, keys, usage } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { unknownKey } from "../verifier/entry.ts";

/** A key whose chain leads to a root, with nothing on the way revoked. */
export interface Holder {
  keyId: string;
  authority: Authority;
  /** Its own grant first and its root's last, each with the bytes that may be stored under it. */
  path: { grantId: string; maxBytes: number }[];
}

/** What a chain is followed in. */
export interface Directory {
  view: View;
  rules: readonly SigningRule[];
  operatorKeyId?: string;
}

export function rootGrantId(trustDomain: string, keyId: string): string {
  return `${trustDomain}:${keyId}`;
}

/**
 * @param trustDomain Which root to prefer, if the key is the root of more than one domain.
 * @throws {Refusal} `unresolvable_delegation` or `key_compromised`.
 */
export async function findHolder(
  directory: Directory,
  { keyId, chain }: Caller,
  trustDomain: string,
): Promise<Holder> {
  const rows = directory.view.rows(grants);
  const asRoot = [trustDomain, ...TRUST_DOMAINS].map((domain) => rootGrantId(domain, keyId));
  const own = (await rows.getAll(chain.length > 0 ? [chain[0]] : asRoot)).find(Boolean);
  if (!own && chain.length === 0) return await findKeyWithoutGrant(directory, keyId);
  if (own?.key_id !== keyId || own.issuers.slice(0, -1).join() !== chain.slice(1).join()) {
    throw unknownKey();
  }

  const path = [own, ...await rows.getAll(own.issuers) as GrantRow[]];
  for (const grant of path) requireUnrevoked(grant);
  const root = rootAuthority(path.at(-1)!.statement.trust_domain, directory.rules);
  const delegations = path.slice(0, -1).map(({ statement }) => statement as Delegation);
  return {
    keyId,
    authority: delegations.reduceRight(narrow, root),
    path: path.map(({ grant_id }, index) => ({
      grantId: grant_id,
      maxBytes: delegations[index]?.max_bytes ?? Infinity,
    })),
  };
}

async function findKeyWithoutGrant(directory: Directory, keyId: string): Promise<Holder> {
  if (keyId === directory.operatorKeyId) return { keyId, authority: OPERATOR_AUTHORITY, path: [] };
  const key = await directory.view.rows(keys).get(keyId);
  if (!key?.node_offset) throw unknownKey();
  requireUnrevoked(key);
  return { keyId, authority: NODE_AUTHORITY, path: [] };
}

/** @throws {Refusal} `key_compromised` if this key or grant was revoked. */
export function requireUnrevoked(row: { revoked_offset: number | null } | undefined): void {
  if (!row?.revoked_offset) return;
  throw new Refusal(
    "key_compromised",
    `The key, or one above it, was revoked at offset ${row.revoked_offset}; enrol a new key.`,
  );
}

/**
 * Counts bytes against a key and every issuer above it. It is a write's last check.
 *
 * @throws {Refusal} `quota_exceeded`, having counted nothing.
 */
export async function charge(view: View, holder: Holder, bytes: number): Promise<void> {
  wantUsage(view, holder);
  await view.rows(usage).load();
  chargeLoaded(view, holder, bytes);
}

export function wantUsage(view: View, { path }: Holder): void {
  for (const { grantId } of path) view.rows(usage).want(grantId);
}

/** As {@linkcode charge}, once the rows that {@linkcode wantUsage} names are loaded. */
export function chargeLoaded(view: View, { path }: Holder, bytes: number): void {
  const rows = view.rows(usage);
  const totals = path.map(({ grantId, maxBytes }) => {
    const total = (rows.loaded(grantId)?.bytes ?? 0) + bytes;
    if (total <= maxBytes) return { grant_id: grantId, bytes: total };
    throw new Refusal(
      "quota_exceeded",
      `This would store ${total} bytes under the delegation ${grantId}, whose max_bytes is ` +
        `${maxBytes}; ask its issuer for a larger one.`,
    );
  });
  for (const total of totals) rows.put(total);
}
