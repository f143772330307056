import { ed25519, ED25519_TORSION_SUBGROUP } from "@noble/curves/ed25519.js";
import { LRUCache } from "lru-cache";
import { Refusal } from "../errors.ts";
import { onSlab } from "../slab.ts";

/** 86 characters hold four bits more than a signature. They must be zero: one spelling only. */
const SIGNATURE_TEXT = /^[\w-]{85}[AQgw]$/;

/** Checking and importing a key costs more than verifying with it. */
const importedKeys = new LRUCache<string, Promise<CryptoKey>>({ max: 1000 });

/**
 * Decodes an Ed25519 signature.
 *
 * @throws {Refusal} `invalid_signature` unless the text is 64 bytes in canonical base64url.
 */
export function parseSignature(text: string): Uint8Array<ArrayBuffer> {
  if (!SIGNATURE_TEXT.test(text)) {
    throw new Refusal(
      "invalid_signature",
      "signature must be 64 bytes in canonical, unpadded base64url (86 characters).",
    );
  }
  return onSlab(64, (room) => room.setFromBase64(text, { alphabet: "base64url" }));
}

/** Whether the bytes are a canonical curve point of large order. Anyone can sign for the rest. */
export function isSoundKey(publicKey: Uint8Array): boolean {
  return ed25519.utils.isValidPublicKey(publicKey, false) &&
    !ed25519.Point.fromBytes(publicKey).isSmallOrder();
}

/** The key as WebCrypto verifies with it, or `undefined` if it is not sound. */
export function importPublicKey(publicKey: Uint8Array): Promise<CryptoKey> | undefined {
  const name = publicKey.toHex();
  let key = importedKeys.get(name);
  if (!key && isSoundKey(publicKey)) {
    key = crypto.subtle.importKey("raw", Uint8Array.from(publicKey), "Ed25519", true, ["verify"]);
    importedKeys.set(name, key);
  }
  return key;
}

/**
 * Checks an Ed25519 signature by libsodium's rule, which is the broker's. WebCrypto implementations
 * disagree about small-order points, so those are refused here, in the key and in the signature's R.
 */
export async function verifySignature(
  publicKey: Uint8Array,
  message: Uint8Array,
  signature: Uint8Array,
): Promise<boolean> {
  if (ED25519_TORSION_SUBGROUP.includes(signature.subarray(0, 32).toHex())) return false;
  const key = await importPublicKey(publicKey);
  if (!key) return false;
  return crypto.subtle.verify("Ed25519", key, signature as BufferSource, message as BufferSource);
}
