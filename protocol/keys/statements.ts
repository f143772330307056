import type { TrustDomain } from "../envelope/generated/tables.ts";

/** What a signer adds to an object. The signature covers every other member (RFC 8785). */
export interface Signed {
  signer_key_id: string;
  /** Delegation ids, the signer's own first. Empty for a root or an operator. */
  delegation_chain: string[];
  signature: string;
}

/** An object as it is before signing. */
export type Unsigned<T> = T extends unknown ? Omit<T, keyof Signed> : never;

/** How a delegation narrows its key. Except for `conductors`, absent means what the issuer has. */
export interface DelegationLimits {
  workspaces?: string[];
  /** NATS patterns. */
  subjects?: string[];
  topics?: string[];
  /** The values allowed in `source_agent_id` and `payload.agent_id`. */
  agents?: string[];
  /** The `source_conductor_id` values that the key may claim. Absent means none. */
  conductors?: string[];
  /** What this key and all below it may store. */
  max_bytes?: number;
}

/** Gives a key some of its issuer's rights, until a set time. */
export interface Delegation extends Signed, DelegationLimits {
  kind: "delegation";
  delegation_id: string;
  tenant_id: string;
  trust_domain: TrustDomain;
  public_key: string;
  capabilities: string[];
  expires_at: string;
}

/** Ends a delegation or a key, and all below it. It has exactly one of the two ids. */
export interface Revocation extends Signed {
  kind: "revocation";
  tenant_id: string;
  delegation_id?: string;
  key_id?: string;
  reason?: string;
}

/** Makes a key a root of one trust domain of a tenant. */
export interface Root extends Signed {
  kind: "root";
  tenant_id: string;
  trust_domain: TrustDomain;
  public_key: string;
}

/** Hands a tenant's log to another node. */
export interface Epoch extends Signed {
  kind: "epoch";
  tenant_id: string;
  epoch: number;
  /** The new leader. */
  node_key_id: string;
  /** The last offset before this statement. */
  offset: number;
  /** The hash of the batch that ends at `offset`. */
  events_hash: string;
}

/** A node's word on where a log stood. Kept elsewhere, it fixes the history up to there. */
export interface Checkpoint {
  kind: "checkpoint";
  tenant_id: string;
  offset: number;
  events_hash: string;
  epoch: number;
  created_at: string;
  signer_key_id: string;
  signature: string;
}

/** A signed object that changes who may do what. */
export type Statement = Delegation | Revocation | Root | Epoch;

/** A root as a broker lists it. One given by `--root` has no signature. */
export type ListedRoot = Unsigned<Root> & Partial<Signed>;

/** What the log says of one root or delegation. */
export interface KeyUsage {
  /** Where it was enrolled. */
  offset: number;
  /** What it and the keys below it have stored. */
  bytes: number;
  revoked_offset: number | null;
}

/** The answer to `GET /v1/tenants/{tenant}/keys`. Lists are in log order. */
export interface KeyDirectory {
  roots: ListedRoot[];
  delegations: Delegation[];
  revocations: Revocation[];
  /** The brokers' own keys, which sign audit events and checkpoints. */
  nodes: { key_id: string; public_key: string }[];
  /** By delegation id, or by `DOMAIN:KEY_ID` for a root. */
  usage: Record<string, KeyUsage>;
}
