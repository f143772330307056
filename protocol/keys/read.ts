import { parseIdentifier } from "../envelope/identifier.ts";
import { parsePattern } from "../envelope/pattern.ts";
import { SchemaSet } from "../envelope/schema_set.ts";
import { parseTime } from "../envelope/time.ts";
import { Refusal, SchemaViolationError } from "../errors.ts";
import { type CanonicalForms, canonicalForms, quote } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { parseDocument } from "../shape.ts";
import { parseId } from "../topic/id.ts";
import { isKeyId, parsePublicKey } from "./key_id.ts";
import { STATEMENT_SCHEMAS } from "./schemas.ts";
import { isSoundKey } from "./signature.ts";
import type { Delegation, Revocation, Statement } from "./statements.ts";

type Kind = Statement["kind"];

/** A well-formed statement, whose signature is yet to be checked. */
export interface ReadStatement<K extends Kind = Kind> extends CanonicalForms {
  statement: Extract<Statement, { kind: K }>;
}

const schemas = new SchemaSet(Object.entries(STATEMENT_SCHEMAS));

/**
 * Parses, validates and canonicalises a statement. It does not check the signature.
 *
 * @throws {Refusal} `too_large`; `bad_request` for bad JSON; `bad_identifier`; `chain_too_deep`;
 * `schema_violation` for any other fault of form.
 */
export function readStatement<K extends Kind>(bytes: Uint8Array, kind: K): ReadStatement<K> {
  if (bytes.length > LIMITS.statementBytes) {
    throw new Refusal("too_large", `A ${kind} may have at most ${LIMITS.statementBytes} bytes.`);
  }
  const statement = parseDocument(bytes) as ReadStatement<K>["statement"];
  const violation = schemas.explain(kind, statement, kind, true);
  if (violation) throw new SchemaViolationError(violation.detail);
  checkValues(statement);
  return { statement, ...canonicalForms(statement) };
}

function checkValues(statement: Statement): void {
  parseIdentifier(statement.tenant_id, "tenant_id");
  checkKeyId(statement.signer_key_id, "signer_key_id");
  if (statement.delegation_chain.length > LIMITS.chainDepth) {
    throw new Refusal(
      "chain_too_deep",
      `delegation_chain may list at most ${LIMITS.chainDepth} ids; sign with a key nearer the root.`,
    );
  }
  for (const id of statement.delegation_chain) parseIdentifier(id, "Each of delegation_chain");
  switch (statement.kind) {
    case "delegation":
      return checkDelegation(statement);
    case "revocation":
      return checkRevocation(statement);
    case "root":
      return checkPublicKey(statement.public_key);
    case "epoch":
      return checkKeyId(statement.node_key_id, "node_key_id");
  }
}

function checkDelegation(delegation: Delegation): void {
  parseIdentifier(delegation.delegation_id, "delegation_id");
  parseTime(delegation.expires_at, "expires_at");
  for (const field of ["workspaces", "agents", "conductors"] as const) {
    for (const id of delegation[field] ?? []) parseIdentifier(id, `Each of ${field}`);
  }
  inField("subjects", () => delegation.subjects?.forEach((subject) => parsePattern(subject)));
  inField("topics", () => delegation.topics?.forEach((topic) => parseId(topic)));
  checkPublicKey(delegation.public_key);
}

function checkRevocation({ delegation_id, key_id }: Revocation): void {
  if ((delegation_id === undefined) === (key_id === undefined)) {
    throw new SchemaViolationError("A revocation needs exactly one of delegation_id and key_id.");
  }
  if (key_id === undefined) parseIdentifier(delegation_id, "delegation_id");
  else checkKeyId(key_id, "key_id");
}

function checkPublicKey(text: string): void {
  if (isSoundKey(inField("public_key", () => parsePublicKey(text)))) return;
  throw new SchemaViolationError(
    "public_key is off the curve or of small order; generate a proper Ed25519 key.",
  );
}

function checkKeyId(text: string, field: string): void {
  if (isKeyId(text)) return;
  throw new SchemaViolationError(
    `${field} must be a key id, 52 characters of base32; got ${quote(text)}.`,
  );
}

/** A parser's refusal, met inside a statement, is a fault in that statement's form. */
function inField<T>(field: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new SchemaViolationError(`${field}: ${error.message}`);
  }
}
