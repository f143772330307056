import sodium from "sodium-native";
import { Refusal } from "../../protocol/errors.ts";

/**
 * libsodium's rule is the broker's: it refuses small-order points and non-canonical encodings.
 *
 * @throws {Refusal} `invalid_signature`, with `whose` in its text.
 */
export function requireSignature(
  signature: Uint8Array,
  message: Uint8Array,
  publicKey: Uint8Array,
  whose: string,
): void {
  if (sodium.crypto_sign_verify_detached(signature, message, publicKey)) return;
  throw new Refusal(
    "invalid_signature",
    `The signature of ${whose} does not match: the content changed, or another key signed it.`,
  );
}
