import { Refusal } from "../errors.ts";
import { canonicalJson, isJsonObject, type JsonObject, parseJson } from "../json.ts";
import type { EventType } from "./generated/tables.ts";
import type { EnvelopeFields, Payloads } from "./generated/types.ts";
import { formatTime, parseTime } from "./time.ts";

/** The payload of a built-in type. That of any other type is some JSON object. */
export type PayloadOf<Type extends string> = Type extends EventType ? Payloads[Type] : JsonObject;

/** The signed unit of the protocol. Fields that it does not name are signed and kept too. */
export interface Envelope<Type extends string = string> extends EnvelopeFields {
  event_type: Type;
  payload: PayloadOf<Type>;
  [field: string]: unknown;
}

/** Narrows an envelope, and with it its payload, to one type. */
export function hasType<Type extends string>(
  envelope: Envelope,
  type: Type,
): envelope is Envelope<Type> {
  return envelope.event_type === type;
}

/**
 * Parses a wire envelope without judging it: `validateEnvelope` does that. Only its timestamps are
 * checked, because one that is respelt later would no longer be what was signed.
 *
 * @throws {Refusal} `malformed_envelope`, `too_large` or `schema_violation`.
 */
export function decodeEnvelope(bytes: Uint8Array): Envelope {
  const envelope = envelopeObject(parseJson(bytes)) as Envelope;
  parseTime(envelope.occurred_at, "occurred_at");
  if (envelope.expires_at !== undefined) parseTime(envelope.expires_at, "expires_at");
  return envelope;
}

/** The wire form of an envelope, whose timestamps may be given as dates. */
export function encodeEnvelope(
  envelope: Omit<EnvelopeFields, "occurred_at" | "expires_at"> & {
    occurred_at: string | Date;
    expires_at?: string | Date;
  },
): Uint8Array<ArrayBuffer> {
  const { occurred_at, expires_at } = envelope;
  return new TextEncoder().encode(canonicalJson({
    ...envelope,
    occurred_at: wireTime(occurred_at, "occurred_at"),
    expires_at: expires_at && wireTime(expires_at, "expires_at"),
  }));
}

function wireTime(time: string | Date, field: string): string {
  return formatTime(time instanceof Date ? time.getTime() : parseTime(time, field));
}

/** Refuses a value that could not be an envelope whatever its fields were. */
export function envelopeObject(value: unknown): JsonObject {
  if (isJsonObject(value)) return value;
  throw new Refusal("malformed_envelope", "An envelope is a JSON object; send several as NDJSON.");
}
