import { Refusal } from "../../protocol/errors.ts";
import { isTenantRoot } from "../../protocol/keys/authority.ts";
import { grants, keys } from "../../store/tables.ts";
import { INTEREST } from "../feed.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";
import { revoked } from "./audit_notes.ts";
import type { Signer } from "./mod.ts";

/**
 * A `tenant` root may end anything, and a key may end itself. Any other key ends only delegations
 * below its own, even when it names a key: whatever that key holds by other means is not its to end.
 */
export async function admitRevocation(
  draft: Draft,
  entry: Entry<"revocation">,
  signer: Signer,
): Promise<Receipt> {
  const { delegation_id: delegationId, key_id: keyId } = entry.value;
  const named = keyId === undefined
    ? (await draft.rows(grants).getAll([delegationId!])).filter((grant) => !!grant)
    : await draft.rows(grants).list("key_id", keyId);
  const key = keyId === undefined ? undefined : await draft.rows(keys).get(keyId) ??
    { key_id: keyId, public_key: null, node_offset: null, revoked_offset: null };

  for (const offset of new Set([key, ...named].map((row) => row?.revoked_offset))) {
    if (offset && await draft.holds(offset, entry.body)) return { offset, duplicate: true };
  }

  const { authority, path, keyId: ownKeyId } = await signer();
  const supreme = isTenantRoot(authority);
  const mayEnd = (keyId: string) => supreme || (keyId === ownKeyId && path.length > 0);
  const endedGrants = named
    .filter((grant) => mayEnd(grant.key_id) || grant.issuers.includes(path[0]?.grantId));
  const endedKeys = key && mayEnd(key.key_id) ? [key] : [];
  const ended = [...endedKeys, ...endedGrants];
  if (ended.length === 0) {
    throw supreme
      ? new Refusal("unresolvable_delegation", "No delegation has this delegation_id.")
      : new Refusal("capability_missing", "A key can revoke only itself and delegations below it.");
  }
  if (ended.every((row) => row.revoked_offset)) {
    return { offset: ended[0].revoked_offset!, duplicate: true };
  }

  const receipt = draft.store(entry);
  for (const row of ended) row.revoked_offset ??= receipt.offset;
  for (const row of endedKeys) draft.rows(keys).put(row);
  for (const row of endedGrants) draft.rows(grants).put(row);
  draft.head.keys_offset = receipt.offset;
  draft.touched.add(INTEREST.revocations);
  draft.notes.push(revoked(entry.value, ended[0].key_id, receipt.offset));
  return receipt;
}
