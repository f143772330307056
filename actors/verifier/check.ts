/** The checks that need no state. Every record passes here, whichever way it came in. */
import type { Envelope } from "../../protocol/envelope/envelope.ts";
import { isIdentifier } from "../../protocol/envelope/identifier.ts";
import { readEnvelope } from "../../protocol/envelope/read.ts";
import type { Registry } from "../../protocol/envelope/registry.ts";
import { Refusal } from "../../protocol/errors.ts";
import { type CanonicalForms, canonicalForms, isJsonObject } from "../../protocol/json.ts";
import { claimsOf } from "../../protocol/keys/authority.ts";
import { isKeyId } from "../../protocol/keys/key_id.ts";
import { readStatement } from "../../protocol/keys/read.ts";
import { parseSignature } from "../../protocol/keys/signature.ts";
import type { Signed } from "../../protocol/keys/statements.ts";
import { checkUnsigned } from "../../protocol/log/bodies.ts";
import type { LogRecord } from "../../protocol/log/record.ts";
import { parseDocument } from "../../protocol/shape.ts";
import { parseId } from "../../protocol/topic/id.ts";
import { blockFromContent, inspectBlock, inspectEvent } from "../../protocol/topic/inspect.ts";
import { parseRefresh } from "../../protocol/topic/refresh.ts";
import { requireSignature } from "./ed25519.ts";
import {
  type Entry,
  type EnvelopeFacts,
  type Rejection,
  type Suspect,
  unknownKey,
} from "./entry.ts";

/** What a check may look at beside the record. */
export interface CheckContext {
  /** The tenant that the record must belong to. An envelope may be left to name its own. */
  tenant?: string;
  registry: Registry;
  publicKey(tenant: string, keyId: string): Uint8Array | undefined;
}

/** Parses a record, checks its form and its signatures, and puts it in canonical form. */
export function check(record: LogRecord, context: CheckContext): Entry | Rejection {
  try {
    return checkByKind(record, context);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { problem: error.toJSON(), suspect: suspectIn(error.cause) };
  }
}

function checkByKind(record: LogRecord, context: CheckContext): Entry {
  const { kind, attribution, body } = record;
  switch (kind) {
    case "envelope": {
      const read = readEnvelope(body, context.registry);
      requireSigned(read.envelope, read, context);
      return { kind, body: read.canonical, value: factsOf(read.envelope, read.subject) };
    }
    case "topic_event": {
      const event = inspectEvent(body);
      requireSignature(event.topicSig, event.signed, event.topicKey, "the topic key");
      requireSignature(event.publisherSig, event.signed, event.publisherKey, "the publisher");
      const { topic, id, certificate, parents, fileIds, blocks, stripped } = event;
      const nonce = `${event.publisher} ${event.seq}`;
      const value = { topic, id, certificate, parents, fileIds, blocks, stripped, nonce };
      return { kind, attribution, body, value };
    }
    case "block": {
      // A header key belongs to an event, and a block's id does not cover it.
      const { id, content, headerKey } = inspectBlock(body);
      const bare = headerKey ? blockFromContent(content) : body;
      return { kind, attribution, body: bare, value: { id, content } };
    }
    case "root":
    case "delegation":
    case "revocation":
    case "epoch": {
      const read = readStatement(body, kind);
      requireSigned(read.statement, read, context);
      return { kind, body: read.canonical, value: read.statement } as Entry;
    }
    case "topic_refresh": {
      const value = parseRefresh(parseDocument(body));
      requireSame("tenant_id", value.tenant_id, context.tenant);
      requireSame("workspace_id", value.workspace_id, attribution?.workspace);
      const { canonical, signingBytes } = canonicalForms(value);
      const signature = parseSignature(value.signature);
      requireSignature(signature, signingBytes, parseId(value.topic), "the topic key");
      return { kind, attribution, body: canonical, value };
    }
    default:
      return checkUnsigned(kind, parseDocument(body), attribution) as Entry;
  }
}

function requireSigned(
  signed: Signed & { tenant_id: string },
  { signingBytes }: Pick<CanonicalForms, "signingBytes">,
  context: CheckContext,
): void {
  try {
    requireSame("tenant_id", signed.tenant_id, context.tenant ?? signed.tenant_id);
    const key = context.publicKey(signed.tenant_id, signed.signer_key_id);
    if (!key) throw unknownKey();
    requireSignature(parseSignature(signed.signature), signingBytes, key, "signer_key_id");
  } catch (error) {
    throw Object.assign(error as Error, { cause: signed });
  }
}

/** @throws {Refusal} `bad_request` if a signed object was sent somewhere that it does not name. */
export function requireSame(field: string, value: string, expected: string | undefined): void {
  if (value === expected) return;
  throw new Refusal("bad_request", `${field} must be ${expected}, as in the request's path.`);
}

function factsOf(envelope: Envelope, subject: string): EnvelopeFacts {
  const facts: EnvelopeFacts = {
    ...claimsOf(envelope, subject),
    tenant: envelope.tenant_id,
    eventId: envelope.event_id,
    type: envelope.event_type,
    trustDomain: envelope.trust_domain,
    keyId: envelope.signer_key_id,
    chain: envelope.delegation_chain,
    sequence: envelope.sequence,
    occurredAt: Date.parse(envelope.occurred_at),
  };
  if (envelope.expires_at !== undefined) facts.expiresAt = Date.parse(envelope.expires_at);
  if (facts.conductor !== undefined) facts.conductorEpoch = envelope.conductor_epoch;

  // Any pair of types named X.requested and X.resolved makes an interaction.
  const { interaction_id: id, resolution } = envelope.payload as Record<string, unknown>;
  const [, kind, step] = isIdentifier(id) && /^(.+)\.(requested|resolved)$/.exec(facts.type) || [];
  if (kind) {
    facts.interaction = {
      key: `${kind} ${envelope.thread_id ?? ""} ${id}`,
      step: step === "requested" ? step : resolution === "expired" ? resolution : "resolved",
    };
  }
  return facts;
}

function suspectIn(parsed: unknown): Suspect | undefined {
  if (!isJsonObject(parsed)) return undefined;
  const [tenant, workspace, eventId] = [parsed.tenant_id, parsed.workspace_id, parsed.event_id]
    .map((value) => isIdentifier(value) ? value : undefined);
  const keyId = isKeyId(parsed.signer_key_id) ? parsed.signer_key_id : undefined;
  return { tenant, workspace, eventId, keyId };
}
