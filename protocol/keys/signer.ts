import type { TrustDomain } from "../envelope/generated/tables.ts";
import { parseTime } from "../envelope/time.ts";
import { signingBytes } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Credential, Enrolment } from "./credential.ts";
import { base64url, keyIdOf, parsePublicKey } from "./key_id.ts";
import type { Signed } from "./statements.ts";
import { signToken } from "./token.ts";

const DEFAULT_TOKEN_TTL_MS = 60 * 60_000;

/** Options for {@link Signer.token}. */
export interface TokenOptions {
  /** How long it lasts: one hour by default, 24 at most. */
  ttlMs?: number;
  /** For an operator, whose key belongs to no one tenant. */
  tenant?: string;
}

/** A private key, and its place in a tenant's tree of keys. */
export class Signer {
  readonly keyId: string;
  /** In base64url, as delegations and `--root` name it. */
  readonly publicKey: string;
  readonly tenantId: string;
  readonly trustDomain: TrustDomain;
  /** Delegation ids, its own first. Empty for a root. */
  readonly chain: readonly string[];
  /** The root that it descends from, if its credential says. */
  readonly rootPublicKey: string | undefined;
  /** When its delegation ends, in milliseconds since 1970, if its credential says. */
  readonly expiresAt: number | undefined;
  readonly #privateKey: CryptoKey;

  private constructor(privateKey: CryptoKey, publicKey: string, enrolment: Enrolment) {
    this.#privateKey = privateKey;
    this.publicKey = publicKey;
    this.keyId = keyIdOf(parsePublicKey(publicKey));
    this.tenantId = enrolment.tenant_id;
    this.trustDomain = enrolment.trust_domain;
    this.chain = [...enrolment.delegation_chain];
    this.rootPublicKey = this.chain.length === 0 ? publicKey : enrolment.root_public_key;
    this.expiresAt = enrolment.expires_at ? parseTime(enrolment.expires_at) : undefined;
  }

  /** A signer for a credential. Given a signer, returns it. */
  static async from(credential: Credential | Signer): Promise<Signer> {
    if (credential instanceof Signer) return credential;
    const { kty, crv, x, d } = credential;
    const key = await crypto.subtle.importKey("jwk", { kty, crv, x, d }, "Ed25519", false, [
      "sign",
    ]);
    return new Signer(key, x, credential);
  }

  /** A signer whose private key need not be extractable, such as one that a browser keeps. */
  static async fromKeyPair(keys: CryptoKeyPair, enrolment: Enrolment): Promise<Signer> {
    return new Signer(keys.privateKey, await exportPublicKey(keys), enrolment);
  }

  /** Returns a copy with `signer_key_id`, `delegation_chain` and `signature`. */
  async sign<const T extends object>(object: T): Promise<T & Signed> {
    const named = { ...object, signer_key_id: this.keyId, delegation_chain: [...this.chain] };
    const bytes = signingBytes(named) as BufferSource;
    const signature = await crypto.subtle.sign("Ed25519", this.#privateKey, bytes);
    return { ...named, signature: base64url(new Uint8Array(signature)) };
  }

  /**
   * Makes a bearer token with all of this key's rights.
   *
   * @throws {RangeError} If `ttlMs` is not between a second and 24 hours.
   */
  async token(options: TokenOptions = {}): Promise<string> {
    const { ttlMs = DEFAULT_TOKEN_TTL_MS, tenant = this.tenantId } = options;
    if (!(ttlMs >= 1000 && ttlMs <= LIMITS.tokenLifetimeMs)) {
      throw new RangeError("A token lasts between 1 second and 24 hours.");
    }
    const claims = { keyId: this.keyId, tenant, chain: this.chain, expiresAt: Date.now() + ttlMs };
    return await signToken(claims, this.#privateKey);
  }
}

/** The public half of a key pair in base64url: what a backend needs in order to delegate to it. */
export async function exportPublicKey(keys: CryptoKeyPair): Promise<string> {
  return base64url(new Uint8Array(await crypto.subtle.exportKey("raw", keys.publicKey)));
}
