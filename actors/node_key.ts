import sodium from "sodium-native";
import { signingBytes } from "../protocol/json.ts";
import { base64url, keyIdOf } from "../protocol/keys/key_id.ts";
import type { Database } from "../store/database.ts";
import { ensureSetting } from "../store/settings.ts";

/** A broker's own key, which signs its audit events and checkpoints. It lives in the store. */
export class NodeKey {
  readonly keyId: string;
  readonly publicKey: Uint8Array = new Uint8Array(sodium.crypto_sign_PUBLICKEYBYTES);
  readonly #secretKey = new Uint8Array(sodium.crypto_sign_SECRETKEYBYTES);

  private constructor(seed: Uint8Array) {
    sodium.crypto_sign_seed_keypair(this.publicKey, this.#secretKey, seed);
    this.keyId = keyIdOf(this.publicKey);
  }

  static async open(database: Database): Promise<NodeKey> {
    const make = () => crypto.getRandomValues(new Uint8Array(sodium.crypto_sign_SEEDBYTES)).toHex();
    return new NodeKey(Uint8Array.fromHex(await ensureSetting(database, "node_seed", make)));
  }

  /** A copy with `signer_key_id` and `signature`. */
  sign<const T extends object>(object: T): T & { signer_key_id: string; signature: string } {
    const named = { ...object, signer_key_id: this.keyId };
    const signature = new Uint8Array(sodium.crypto_sign_BYTES);
    sodium.crypto_sign_detached(signature, signingBytes(named), this.#secretKey);
    return { ...named, signature: base64url(signature) };
  }
}
