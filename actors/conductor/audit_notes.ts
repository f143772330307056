/** What the audit trail says about each thing that the conductor refuses or changes. */
import type { Problem, RefusalCode } from "../../protocol/errors.ts";
import type { JsonObject } from "../../protocol/json.ts";
import type { Revocation } from "../../protocol/keys/statements.ts";
import type { GrantRow } from "../../store/tables.ts";
import type { EnvelopeFacts, Suspect } from "../verifier/entry.ts";

/** One thing to record. */
export interface Note {
  type: "audit.incident" | "audit.schema" | "audit.security" | "audit.signature";
  reason: string;
  /** Where it happened, if in one workspace. */
  workspace?: string;
  /** Whom or what it concerns. Waiting notes that agree up to here become one. */
  about?: string;
  /** Who could cause a flood of these. A change to the log is never held back. */
  source: "change" | "member" | "stranger";
  /** The rest of the payload, for this many occurrences. */
  payload(count: number): JsonObject;
}

const SIGNATURE_REASONS: readonly RefusalCode[] = [
  "invalid_signature",
  "unresolvable_delegation",
  "delegation_expired",
  "key_compromised",
  "chain_too_deep",
  "trust_domain_not_permitted",
  "capability_missing",
  "clock_skew",
  "envelope_expired",
];

const SCHEMA_REASONS: Partial<Record<RefusalCode, string>> = {
  unsupported_major: "unsupported_major",
  unknown_event_type: "unknown_event_type",
  schema_violation: "schema_violation",
  bad_identifier: "schema_violation",
  subject_too_long: "schema_violation",
  malformed_envelope: "malformed_envelope",
  too_large: "malformed_envelope",
};

/** @param proven Whether the suspect's signature was good. */
export function refused({ code, detail }: Problem, suspect: Suspect, proven: boolean): Note {
  const { workspace, keyId, eventId } = suspect;
  const common = {
    workspace,
    about: `${code} ${keyId}`,
    source: proven ? "member" : "stranger",
  } as const;
  const told = (count: number) => ({
    offending_event_id: eventId,
    detail: count > 1 ? `${count} refusals like this one: ${detail}` : detail,
  });
  if (SIGNATURE_REASONS.includes(code)) {
    const payload = (count: number) => ({ ...told(count), signer_key_id: keyId });
    return { ...common, type: "audit.signature", reason: code, payload };
  }
  const reason = SCHEMA_REASONS[code];
  if (reason) return { ...common, type: "audit.schema", reason, payload: told };
  if (code === "subject_authorisation" || code === "quota_exceeded") {
    const payload = security(keyId, { code, detail, event_id: eventId });
    return { ...common, type: "audit.security", reason: "subject_authorisation", payload };
  }
  return {
    ...common,
    type: "audit.incident",
    reason: code === "stale_epoch" ? "lease_lost" : "plan_policy",
    payload: incident({ offending_event_id: eventId }, { code, detail, signer_key_id: keyId }),
  };
}

export function enrolled({ grant_id, key_id, offset, statement }: GrantRow): Note {
  const delegated = statement.kind === "delegation";
  return change(delegated ? "enrollment" : "key_registered", key_id, offset, {
    trust_domain: statement.trust_domain,
    delegation_id: delegated ? grant_id : undefined,
    signer_key_id: statement.signer_key_id,
  });
}

export function revoked(revocation: Revocation, keyId: string, offset: number): Note {
  const { delegation_id, reason, signer_key_id } = revocation;
  return change("key_revoked", keyId, offset, { delegation_id, reason, signer_key_id });
}

export function sequenceGap(facts: EnvelopeFacts, highest: number): Note {
  const { workspace, keyId, eventId, subject, sequence } = facts;
  const detail = { signer_key_id: keyId, expected: highest + 1, observed: sequence };
  const payload = incident({ subject, offending_event_id: eventId }, detail);
  const reason = "sequence_gap";
  return { type: "audit.incident", reason, workspace, about: keyId, source: "member", payload };
}

export function exhausted(
  workspace: string,
  consumer: string,
  subject: string,
  offset: number,
): Note {
  const payload = incident({ subject }, { consumer, offset });
  const reason = "max_deliveries";
  return { type: "audit.incident", reason, workspace, about: consumer, source: "member", payload };
}

function change(reason: string, keyId: string, offset: number, detail: JsonObject): Note {
  const payload = security(keyId, { ...detail, offset });
  return { type: "audit.security", reason, about: String(offset), source: "change", payload };
}

function security(keyId: string | undefined, detail: JsonObject): Note["payload"] {
  return (occurrences) => ({ occurrences, subject_key_id: keyId, detail });
}

function incident(fields: JsonObject, detail: JsonObject): Note["payload"] {
  return (occurrences) => ({
    incident_id: crypto.randomUUID(),
    severity: "warning",
    ...fields,
    detail: { ...detail, occurrences },
  });
}
