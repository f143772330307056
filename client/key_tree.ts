import { keyIdOf, parsePublicKey } from "../protocol/keys/key_id.ts";
import type { Delegation, KeyDirectory, ListedRoot } from "../protocol/keys/statements.ts";
import { formatBytes } from "./text.ts";

const LISTS = ["workspaces", "subjects", "topics", "agents", "conductors"] as const;

/** A root or a delegation, with the delegations that it has issued. */
export interface KeyBranch {
  /** The delegation's id, or `DOMAIN:KEY_ID` for a root. */
  id: string;
  keyId: string;
  statement: ListedRoot | Delegation;
  /** What it and the keys below it have stored, and of what quota: `2 kB of 5 MB`. */
  stored: string;
  /** Why it no longer works, if it does not. */
  ended?: string;
  below: KeyBranch[];
}

/** A directory's roots, each with all that descends from it. */
export function keyTree({ roots, delegations, usage }: KeyDirectory): KeyBranch[] {
  const issued = Map.groupBy(
    delegations,
    (child) => child.delegation_chain[0] ?? `${child.trust_domain}:${child.signer_key_id}`,
  );

  function grow(statement: KeyBranch["statement"], issuerEnded?: string): KeyBranch {
    const keyId = keyIdOf(parsePublicKey(statement.public_key));
    const own: Partial<Delegation> = statement.kind === "delegation" ? statement : {};
    const { delegation_id: id = `${statement.trust_domain}:${keyId}`, expires_at, max_bytes } = own;
    const { bytes = 0, revoked_offset } = usage[id] ?? {};
    const ended = revoked_offset
      ? `revoked at offset ${revoked_offset}`
      : expires_at && Date.parse(expires_at) <= Date.now()
      ? `expired ${expires_at}`
      : issuerEnded && "ended with its issuer";
    const quota = max_bytes === undefined ? "" : ` of ${formatBytes(max_bytes)}`;
    const below = issued.get(id)?.map((child) => grow(child, ended)) ?? [];
    return { id, keyId, statement, stored: formatBytes(bytes) + quota, ended, below };
  }

  return roots.map((root) => grow(root));
}

/** The limits that a delegation sets, each as its name and its values. */
export function limitsOf(delegation: Delegation): [name: string, values: string][] {
  return LISTS.filter((list) => delegation[list])
    .map((list) => [list, delegation[list]!.join(", ") || "(none)"]);
}
