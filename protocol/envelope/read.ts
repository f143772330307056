import { Refusal } from "../errors.ts";
import {
  type CanonicalForms,
  canonicalForms,
  isJsonObject,
  isPlainlyCanonical,
  readJson,
} from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Envelope } from "./envelope.ts";
import type { Registry } from "./registry.ts";

const OPEN_BRACE = 0x7b;

/** A valid envelope whose signature is yet to be checked. */
export interface ReadEnvelope extends CanonicalForms {
  envelope: Envelope;
  subject: string;
}

/**
 * Parses, validates and canonicalises an envelope.
 *
 * @throws {Refusal} If the bytes were JSON, its `cause` is the parsed value.
 */
export function readEnvelope(bytes: Uint8Array, registry: Registry): ReadEnvelope {
  checkEnvelopeSize(bytes.length);
  const { text, value } = readJson(bytes);
  try {
    const envelope = registry.validate(value);
    const subject = registry.subjectOf(envelope);
    // After a BOM, the text may be canonical while the bytes are not.
    const { canonical, signingBytes } = bytes[0] === OPEN_BRACE && isPlainlyCanonical(text, value)
      ? canonicalForms(envelope, text, bytes as Uint8Array<ArrayBuffer>)
      : canonicalForms(envelope);
    // Numbers such as 1e20 grow, and what is stored must be readable again.
    checkEnvelopeSize(canonical.length);
    return { envelope, subject, canonical, signingBytes };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const refusal = error.code === "schema_violation" && deepChain(value) || error;
    refusal.cause = value;
    throw refusal;
  }
}

function checkEnvelopeSize(bytes: number): void {
  if (bytes <= LIMITS.envelopeBytes) return;
  throw new Refusal(
    "too_large",
    `The envelope is ${bytes} bytes, and the limit is ${LIMITS.envelopeBytes}; ` +
      "publish a digest of large content instead.",
  );
}

function deepChain(value: unknown): Refusal | undefined {
  const chain = isJsonObject(value) && value.delegation_chain;
  if (!Array.isArray(chain) || chain.length <= LIMITS.chainDepth) return undefined;
  return new Refusal(
    "chain_too_deep",
    `delegation_chain has ${chain.length} ids, but a key may lie at most ${LIMITS.chainDepth} ` +
      "below a root; have it delegated from higher up.",
  );
}
