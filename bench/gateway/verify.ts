import { Buffer } from "node:buffer";
import canonicalize from "canonicalize";
import sodium from "sodium-native";
import { AGENTS } from "../support/keys.ts";

const keys = new Map(AGENTS.map((key) => [key.id, key.publicKey]));

/** The least that any verifier must do with a parsed envelope. */
export function isSigned({ signature, ...signed }: Record<string, unknown>): boolean {
  const key = keys.get(signed.signer_key_id as string);
  return key !== undefined && sodium.crypto_sign_verify_detached(
    Buffer.from(signature as string, "base64url"),
    Buffer.from(canonicalize(signed)!),
    key,
  );
}
