import type { EventSpec } from "../../protocol/envelope/catalog.ts";
import { Refusal } from "../../protocol/errors.ts";
import { signingBytes } from "../../protocol/json.ts";
import {
  type Authority,
  narrow,
  NODE_AUTHORITY,
  requireNarrowing,
  rootAuthority,
} from "../../protocol/keys/authority.ts";
import { keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import { parseSignature, verifySignature } from "../../protocol/keys/signature.ts";
import type { KeyDirectory, KeyUsage, Signed } from "../../protocol/keys/statements.ts";

/** A root's public key in base64url. Alone, it stands for a root of the `tenant` domain. */
export type TrustedRoot = string | { publicKey: string; trustDomain: string };

/** A key that has been traced to a trusted root, and the stretch of the log in which it held. */
export interface Lineage {
  publicKey: Uint8Array;
  authority: Authority;
  enrolledAt: number;
  revokedAt: number;
}

/** What tracing takes on trust, and where it asks for the rest. */
export interface Trust {
  tenant: string;
  roots: readonly { publicKey: string; trustDomain: string }[];
  rules: readonly EventSpec[];
  directory(keyId: string): Promise<KeyDirectory>;
}

/** Roots may sign roots without end, and a broker could invent a circle of them. */
const MAX_LINKS = 100;

/**
 * Follows a signer's chain up to a trusted root, checking each signature and each narrowing.
 *
 * @throws {Refusal} If the chain does not lead there.
 */
export async function trace(
  trust: Trust,
  { signer_key_id: keyId, delegation_chain: chain }: Omit<Signed, "signature">,
  domain: string,
  links = 0,
): Promise<Lineage> {
  if (links > MAX_LINKS) throw unresolvable(`${keyId} is over ${MAX_LINKS} links from a root`);
  const directory = await trust.directory(keyId);
  const isSigner = (publicKey: string) => keyIdOf(parsePublicKey(publicKey)) === keyId;

  /** The issuer of a statement, which must have signed it while it still could. */
  async function issuerOf(statement: Signed & { tenant_id: string }, of: string, usage?: KeyUsage) {
    const issuer = await trace(trust, statement, of, links + 1);
    if (statement.tenant_id !== trust.tenant || issuer.authority.role === "node") {
      throw unresolvable(`${keyId} was not enrolled by a key of this tenant`);
    }
    await requireSignature(statement, issuer.publicKey);
    requireHeld(issuer, usage?.offset ?? Infinity);
    return issuer;
  }

  if (chain.length > 0) {
    const delegation = directory.delegations.find(({ delegation_id }) =>
      delegation_id === chain[0]
    );
    if (
      delegation?.kind !== "delegation" || !isSigner(delegation.public_key) ||
      String(delegation.delegation_chain) !== String(chain.slice(1))
    ) throw unresolvable(`no delegation to ${keyId} has the chain ${chain}`);
    const usage = directory.usage[chain[0]];
    const issuer = await issuerOf(delegation, domain, usage);
    requireNarrowing(issuer.authority, delegation);
    const own = lineage(delegation.public_key, narrow(issuer.authority, delegation), usage);
    return { ...own, revokedAt: Math.min(own.revokedAt, issuer.revokedAt) };
  }

  const usage = directory.usage[`${domain}:${keyId}`];
  const authority = rootAuthority(domain, trust.rules);
  const given = trust.roots.find((root) => root.trustDomain === domain && isSigner(root.publicKey));
  if (given) return lineage(given.publicKey, authority, usage);

  const root = directory.roots.find((it) => it.trust_domain === domain && isSigner(it.public_key));
  if (root?.kind === "root" && root.signature && root.delegation_chain?.length === 0) {
    // A root outlives the one that signed it: that is how roots rotate.
    await issuerOf(root as typeof root & Signed, "tenant", usage);
    return lineage(root.public_key, authority, usage);
  }
  const node = directory.nodes.find((it) => isSigner(it.public_key));
  if (node) return lineage(node.public_key, NODE_AUTHORITY);
  throw unresolvable(`${keyId} is not among the trusted ${domain} roots, nor signed by one`);
}

/** @throws {Refusal} `invalid_signature` */
export async function requireSignature(object: Signed, publicKey: Uint8Array): Promise<void> {
  const signature = parseSignature(object.signature);
  if (await verifySignature(publicKey, signingBytes(object), signature)) return;
  throw new Refusal("invalid_signature", `The signature by ${object.signer_key_id} is false.`);
}

/** @throws {Refusal} Unless the key was enrolled, and not yet revoked, at this offset. */
export function requireHeld({ enrolledAt, revokedAt }: Lineage, offset: number): void {
  if (offset < enrolledAt) throw unresolvable(`the key was only enrolled at offset ${enrolledAt}`);
  if (offset > revokedAt) {
    throw new Refusal("key_compromised", `The key was revoked at offset ${revokedAt}.`);
  }
}

function lineage(publicKey: string, authority: Authority, usage?: KeyUsage): Lineage {
  return {
    publicKey: parsePublicKey(publicKey),
    authority,
    enrolledAt: usage?.offset ?? 0,
    revokedAt: usage?.revoked_offset ?? Infinity,
  };
}

function unresolvable(why: string): Refusal {
  return new Refusal("unresolvable_delegation", `The signer leads to no trusted root: ${why}.`);
}
