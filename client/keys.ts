import { v7 as uuidv7 } from "uuid";
import type { TrustDomain } from "../protocol/envelope/generated/tables.ts";
import { parseIdentifier } from "../protocol/envelope/identifier.ts";
import { formatTime, parseTime } from "../protocol/envelope/time.ts";
import { Refusal } from "../protocol/errors.ts";
import {
  type Credential,
  type Enrolment,
  generateCredential,
} from "../protocol/keys/credential.ts";
import type { Signer } from "../protocol/keys/signer.ts";
import type { Checkpoint, KeyDirectory, Statement, Unsigned } from "../protocol/keys/statements.ts";
import type { Connection } from "./connection.ts";

const DEFAULT_TTL_MS = 30 * 24 * 60 * 60_000;

/** The rights to give a key. Except for `conductors`, a limit left out is the issuer's own. */
export interface Grant {
  capabilities: string[];
  /** 30 days by default, and never past the issuer's own expiry. */
  ttlMs?: number;
  /** An exact end instead. One past the issuer's is refused. */
  expiresAt?: Date;
  workspaces?: string[];
  /** NATS patterns. */
  subjects?: string[];
  topics?: string[];
  agents?: string[];
  /** The `source_conductor_id` values that the key may claim: none by default. */
  conductors?: string[];
  /** What the key and all below it may store. */
  maxBytes?: number;
  /** The delegation's id, unique in the tenant. A UUID by default. */
  id?: string;
}

/** What to revoke: one delegation, or a key however it was enrolled. */
export type RevocationTarget = ({ delegationId: string } | { keyId: string }) & { reason?: string };

/** A key to make a root. */
export interface NewRoot {
  publicKey: string;
  /** `tenant` by default. */
  trustDomain?: TrustDomain;
  /** The credential's own by default. An operator creates a tenant by naming a new one. */
  tenant?: string;
}

/** The caller, as the broker knows it. */
export interface Caller {
  key_id: string;
  trust_domain: TrustDomain | null;
  expires_at: string | null;
  /** What it may do and where; `null` for no limit. */
  capabilities: string[] | null;
  workspaces: string[] | null;
  subjects: string[] | null;
  /** The highest `sequence` accepted from this key. */
  sequence: number | null;
}

interface Cancellable {
  signal?: AbortSignal;
}

/**
 * Gives some of the connection's rights to a new key, and returns that key's credential.
 *
 * Given a `publicKey`, it enrols that key instead and returns the rest of its credential, for
 * `Signer.fromKeyPair`. So a backend enrols a browser whose private key never leaves it.
 *
 * @example
 * ```ts ignore
 * const agent = await delegate(connection, { capabilities: ["thread.write"], ttlMs: 3_600_000 });
 * ```
 */
export function delegate(
  connection: Connection,
  grant: Grant & { publicKey: string },
  options?: Cancellable,
): Promise<Enrolment>;
export function delegate(
  connection: Connection,
  grant: Grant,
  options?: Cancellable,
): Promise<Credential>;
export async function delegate(
  connection: Connection,
  grant: Grant & { publicKey?: string },
  options: Cancellable = {},
): Promise<Enrolment> {
  const fresh = grant.publicKey === undefined && generateCredential(await connection.tenant());
  const { capabilities, workspaces, subjects, topics, agents, conductors } = grant;
  const { statement, signer } = await submit(connection, options, async (issuer) => ({
    kind: "delegation" as const,
    delegation_id: grant.id ?? uuidv7(),
    tenant_id: issuer.tenantId,
    trust_domain: issuer.trustDomain,
    public_key: fresh ? fresh.x : grant.publicKey!,
    expires_at: formatTime(await expiryOf(grant, issuer, connection, options)),
    max_bytes: grant.maxBytes,
    ...{ capabilities, workspaces, subjects, topics, agents, conductors },
  }));
  return {
    ...fresh,
    tenant_id: statement.tenant_id,
    trust_domain: statement.trust_domain,
    delegation_chain: [statement.delegation_id, ...signer.chain],
    ...signer.rootPublicKey && { root_public_key: signer.rootPublicKey },
    expires_at: statement.expires_at,
  };
}

/** Ends a delegation or a key, and all below it, at once. Returns the revocation's offset. */
export async function revoke(
  connection: Connection,
  target: RevocationTarget,
  options: Cancellable = {},
): Promise<{ offset: number }> {
  const { offset } = await submit(connection, options, (signer) => ({
    kind: "revocation",
    tenant_id: signer.tenantId,
    ..."keyId" in target ? { key_id: target.keyId } : { delegation_id: target.delegationId },
    reason: target.reason,
  }));
  return { offset };
}

/** Adds a root, as a `tenant` root; or creates a tenant with its first root, as the operator. */
export async function addRoot(
  connection: Connection,
  root: NewRoot,
  options: Cancellable = {},
): Promise<{ offset: number }> {
  const { offset } = await submit(connection, options, (signer) => ({
    kind: "root",
    tenant_id: parseIdentifier(root.tenant ?? signer.tenantId, "A tenant"),
    trust_domain: root.trustDomain ?? "tenant",
    public_key: root.publicKey,
  }));
  return { offset };
}

/** The tenant's roots, delegations and revocations; with `keyId`, that key's and its issuers'. */
export function listKeys(
  connection: Connection,
  { keyId, signal }: Cancellable & { keyId?: string } = {},
): Promise<KeyDirectory> {
  return connection.json("GET", keyId ? `keys/${encodeURIComponent(keyId)}` : "keys", { signal });
}

/** Who the broker takes the caller to be. */
export function me(connection: Connection, options: Cancellable = {}): Promise<Caller> {
  return connection.json("GET", "me", options);
}

/** The broker's signed word on where the log stands. Keep it, to hold the broker to it later. */
export function checkpoint(connection: Connection, options: Cancellable = {}): Promise<Checkpoint> {
  return connection.json("GET", "checkpoint", options);
}

async function expiryOf(
  grant: Grant,
  issuer: Signer,
  connection: Connection,
  options: Cancellable,
): Promise<number> {
  if (grant.expiresAt) return grant.expiresAt.getTime();
  const wanted = Date.now() + (grant.ttlMs ?? DEFAULT_TTL_MS);
  if (issuer.chain.length === 0) return wanted;
  return Math.min(
    wanted,
    issuer.expiresAt ?? parseTime((await me(connection, options)).expires_at!),
  );
}

/** Signs and sends a statement; and once more, if the signer has expired and can be renewed. */
async function submit<S extends Unsigned<Statement>>(
  connection: Connection,
  { signal }: Cancellable,
  compose: (signer: Signer) => S | Promise<S>,
): Promise<{ offset: number; statement: S; signer: Signer }> {
  for (let renewed = false;; renewed = true) {
    const signer = await connection.signer();
    const statement = await compose(signer);
    try {
      const { offset } = await connection.json<{ offset: number }>("POST", `${statement.kind}s`, {
        json: await signer.sign(statement),
        tenant: statement.tenant_id,
        anonymous: true,
        signal,
      });
      return { offset, statement, signer };
    } catch (error) {
      const expired = error instanceof Refusal && error.code === "delegation_expired";
      if (renewed || !expired || !connection.renew(signer)) throw error;
    }
  }
}
