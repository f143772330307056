/** The benchmark's keys. They follow from their names, so that a kept store fits a later run. */
import { hash } from "node:crypto";
import sodium from "sodium-native";
import { signingBytes } from "../../protocol/json.ts";
import type { Credential } from "../../protocol/keys/credential.ts";
import { base64url, keyIdOf } from "../../protocol/keys/key_id.ts";

/** An Ed25519 key that signs faster than the client's WebCrypto. */
export class Key {
  readonly publicKey = new Uint8Array(32);
  readonly id: string;
  readonly credential: Credential;
  readonly #secret = new Uint8Array(64);

  /** @param delegation The id of its delegation, unless it is a root. */
  constructor(tenant: string, delegation?: string) {
    const seed = hash("sha256", `${tenant} ${delegation}`, "buffer");
    sodium.crypto_sign_seed_keypair(this.publicKey, this.#secret, seed);
    this.id = keyIdOf(this.publicKey);
    this.credential = {
      kty: "OKP",
      crv: "Ed25519",
      x: base64url(this.publicKey),
      d: base64url(seed),
      tenant_id: tenant,
      trust_domain: "tenant",
      delegation_chain: delegation ? [delegation] : [],
    };
  }

  signBytes(message: Uint8Array): Uint8Array {
    const signature = new Uint8Array(64);
    sodium.crypto_sign_detached(signature, message, this.#secret);
    return signature;
  }

  /** Signed JSON. Its members stay in the order given, which is not the canonical one. */
  sign(fields: object): string {
    const { tenant_id, delegation_chain } = this.credential;
    const named = { ...fields, tenant_id, signer_key_id: this.id, delegation_chain };
    return JSON.stringify({ ...named, signature: base64url(this.signBytes(signingBytes(named))) });
  }

  /** The statement that lets another key write to threads. */
  delegate({ credential }: Key): string {
    return this.sign({
      kind: "delegation",
      delegation_id: credential.delegation_chain[0],
      trust_domain: "tenant",
      public_key: credential.x,
      capabilities: ["thread.write"],
      expires_at: "2100-01-01T00:00:00.000Z",
    });
  }
}

export const TENANT = "bench";
export const ROOT: Key = new Key(TENANT);
export const AGENTS: Key[] = Array.from({ length: 50 }, (_, n) => new Key(TENANT, `agent-${n}`));
