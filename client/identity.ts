import { Refusal } from "../protocol/errors.ts";
import type { Credential } from "../protocol/keys/credential.ts";
import { Signer } from "../protocol/keys/signer.ts";
import { readToken } from "../protocol/keys/token.ts";
import { ConnectionError } from "./exchange.ts";

/** A credential, a signer, or a bearer token. A token can do all but sign. */
export type Proof = Credential | Signer | string;

/** A proof, or a function that fetches one: at first use, and whenever the last is running out. */
export type CredentialSource = Proof | (() => Proof | Promise<Proof>);

const TOKEN_TTL_MS = 60 * 60_000;

/** A proof is renewed when this share of its time has gone. */
const RENEW_AT = 0.8;

/** One proof, and the tokens made from it. */
export class Identity {
  readonly tenant: string;
  readonly expiresAt: number;
  readonly #proof: Signer | string;
  readonly #tokens = new Map<string, { text: Promise<string>; staleAt: number }>();

  constructor(proof: Signer | string) {
    this.#proof = proof;
    const claims = typeof proof === "string"
      ? readToken(proof)
      : { tenant: proof.tenantId, expiresAt: proof.expiresAt };
    this.tenant = claims.tenant;
    this.expiresAt = claims.expiresAt ?? Infinity;
  }

  get signer(): Signer {
    if (typeof this.#proof !== "string") return this.#proof;
    throw new TypeError("A bearer token cannot sign; connect with a credential or a Signer.");
  }

  token(tenant: string): Promise<string> | string {
    if (typeof this.#proof === "string") return this.#proof;
    let token = this.#tokens.get(tenant);
    if (!token || Date.now() >= token.staleAt) {
      const text = this.#proof.token({ ttlMs: TOKEN_TTL_MS, tenant });
      this.#tokens.set(tenant, token = { text, staleAt: Date.now() + TOKEN_TTL_MS / 2 });
    }
    return token.text;
  }
}

/** Keeps an identity fresh. However many requests wait, its source is asked once at a time. */
export class IdentityKeeper {
  readonly #source: CredentialSource;
  #current: Identity | undefined;
  #loading: Promise<Identity> | undefined;
  #renewAt = Infinity;

  constructor(source: CredentialSource) {
    this.#source = source;
  }

  get renewable(): boolean {
    return typeof this.#source === "function";
  }

  async current(): Promise<Identity> {
    const current = this.#current;
    if (!current || (this.renewable && Date.now() >= current.expiresAt)) return await this.#load();
    if (Date.now() >= this.#renewAt) {
      // The old one serves meanwhile, so a failure only means trying again nearer its end.
      this.#planRenewal(current);
      this.#load().catch(() => {});
    }
    return current;
  }

  /** Forgets an identity that the broker turned down. Returns whether another can be had. */
  discard(refused: Identity | Signer): boolean {
    if (!this.renewable) return false;
    const current = this.#current;
    if (refused === (refused instanceof Identity ? current : current?.signer)) {
      this.#current = undefined;
    }
    return true;
  }

  #load(): Promise<Identity> {
    return this.#loading ??= this.#fetchProof().then(async (proof) => {
      this.#current = new Identity(typeof proof === "string" ? proof : await Signer.from(proof));
      if (this.renewable) this.#planRenewal(this.#current);
      return this.#current;
    }).finally(() => this.#loading = undefined);
  }

  async #fetchProof(): Promise<Proof> {
    try {
      return typeof this.#source === "function" ? await this.#source() : this.#source;
    } catch (cause) {
      if (cause instanceof Refusal) throw cause;
      throw new ConnectionError(`Cannot renew the credential: ${cause}`, { cause });
    }
  }

  #planRenewal({ expiresAt }: Identity): void {
    this.#renewAt = Date.now() + (expiresAt - Date.now()) * RENEW_AT;
  }
}
