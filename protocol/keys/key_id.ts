import { sha256 } from "@noble/hashes/sha2.js";
import { base32nopad } from "@scure/base";
import { Refusal } from "../errors.ts";

/** 52 characters hold four bits more than a SHA-256 hash, and those are zero. */
const KEY_ID = /^[A-Z2-7]{51}[AQ]$/;

/** 43 characters hold two bits more than a key. They must be zero, so a key has one spelling. */
const KEY_TEXT = /^[\w-]{42}[AEIMQUYcgkosw048]$/;

/** A key's id: the SHA-256 hash of its 32 bytes, in unpadded base32. */
export function keyIdOf(publicKey: Uint8Array): string {
  return base32nopad.encode(sha256(publicKey));
}

/** Whether a value has the form of a key id. */
export function isKeyId(value: unknown): value is string {
  return typeof value === "string" && KEY_ID.test(value);
}

/** Whether a value is 32 bytes in canonical base64url, as both halves of a key are written. */
export function isKeyText(value: unknown): value is string {
  return typeof value === "string" && KEY_TEXT.test(value);
}

/**
 * Decodes an Ed25519 public key.
 *
 * @throws {Refusal} `bad_request` unless the text is 32 bytes in canonical base64url.
 */
export function parsePublicKey(text: string, field = "A public key"): Uint8Array<ArrayBuffer> {
  if (!isKeyText(text)) {
    throw new Refusal(
      "bad_request",
      `${field} must be 32 bytes in unpadded base64url (43 characters), like a credential's "x".`,
    );
  }
  return Uint8Array.fromBase64(text, { alphabet: "base64url" });
}

/** Bytes as unpadded base64url, the text form of keys and signatures. */
export function base64url(bytes: Uint8Array): string {
  return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
}
