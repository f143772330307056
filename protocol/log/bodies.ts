// The bodies of the records that nobody signs. Each is JSON in canonical form.
import { z } from "zod";
import { TRUST_DOMAINS } from "../envelope/generated/tables.ts";
import { isIdentifier } from "../envelope/identifier.ts";
import { canonicalJson } from "../json.ts";
import { isKeyText } from "../keys/key_id.ts";
import { LIMITS } from "../limits.ts";
import { shaped } from "../shape.ts";
import type { Attribution, LogRecord, RecordKind } from "./record.ts";

/** The longest that a message can be leased or delayed: a week. */
export const MAX_WAIT_MS = 7 * 24 * 3600_000;

/** The shape of an identifier. */
export const IDENTIFIER = z.string().refine(isIdentifier, "must be 1 to 63 of a-z, 0-9 and -");
const PUBLIC_KEY = z.string().refine(isKeyText, "must be 32 bytes in unpadded base64url");

/** The shape of each body, by its record's kind. */
export const BODIES = {
  given_root: z.strictObject({
    kind: z.literal("root"),
    tenant_id: IDENTIFIER,
    trust_domain: z.enum(TRUST_DOMAINS),
    public_key: PUBLIC_KEY,
  }),
  node_key: z.strictObject({ public_key: PUBLIC_KEY }),
  registry: z.strictObject({ yaml: z.string(), schemas: z.record(z.string(), z.string()) }),
  consumer: z.strictObject({
    name: IDENTIFIER,
    subject: z.string(),
    ack_wait_ms: z.int().min(1).max(MAX_WAIT_MS),
    max_deliveries: z.int().min(1),
  }),
  consumer_deletion: z.strictObject({ name: IDENTIFIER }),
  acknowledgement: z.strictObject({
    name: IDENTIFIER,
    offsets: z.array(z.int().min(1)).max(LIMITS.requestItems),
  }),
  horizon: z.strictObject({ offset: z.int().min(1), before: z.int(), swept: z.int().min(0) }),
} satisfies Partial<Record<RecordKind, z.ZodType>>;

/** The value of each body, by its record's kind. */
export type Bodies = { [Kind in keyof typeof BODIES]: z.infer<typeof BODIES[Kind]> };

/** A record that nobody signs, with the value that its body encodes. */
export function unsignedRecord<Kind extends keyof Bodies>(
  kind: Kind,
  value: Bodies[Kind],
  attribution?: Attribution,
): LogRecord & { kind: Kind; value: Bodies[Kind] } {
  return { kind, attribution, body: new TextEncoder().encode(canonicalJson(value)), value };
}

/**
 * The same, for a value that has yet to be checked.
 *
 * @throws {Refusal} `bad_request` or `too_large` unless it has the shape of its kind.
 */
export function checkUnsigned(
  kind: keyof Bodies,
  value: unknown,
  attribution?: Attribution,
): LogRecord & { value: Bodies[keyof Bodies] } {
  return unsignedRecord(kind, shaped<Bodies[keyof Bodies]>(BODIES[kind], value), attribution);
}
