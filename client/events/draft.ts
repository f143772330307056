import { v7 as uuidv7 } from "uuid";
import { PROTOCOL_VERSION } from "../../protocol/envelope/generated/tables.ts";
import type { EnvelopeFields } from "../../protocol/envelope/generated/types.ts";
import { formatTime } from "../../protocol/envelope/time.ts";
import { canonicalJson } from "../../protocol/json.ts";
import type { Signed } from "../../protocol/keys/statements.ts";

type Derived = keyof Signed | "event_type" | "payload" | "tenant_id" | "trust_domain";

/** Envelope fields to set beside those that are filled in. Unknown ones are signed and kept too. */
export interface Fields
  extends Partial<Omit<EnvelopeFields, Derived | "occurred_at" | "expires_at">> {
  occurred_at?: string | Date;
  expires_at?: string | Date;
  [field: string]: unknown;
}

/**
 * An envelope but for what depends on its signer. It is text, so that nothing the caller does to
 * the payload afterwards can change what is signed.
 */
export function draft(type: string, payload: unknown, fields: Fields): string {
  const event_id = fields.event_id ?? uuidv7();
  // A Date writes itself as JSON in just the form that the protocol wants.
  return canonicalJson({
    ...fields,
    protocol_version: fields.protocol_version ?? PROTOCOL_VERSION,
    event_id,
    event_type: type,
    occurred_at: fields.occurred_at ?? formatTime(Date.now()),
    correlation_id: fields.correlation_id ?? event_id,
    payload,
  });
}
