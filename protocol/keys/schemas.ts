import { TRUST_DOMAINS } from "../envelope/generated/tables.ts";
import type { JsonObject } from "../json.ts";
import type { Statement } from "./statements.ts";

/** The most items in any one list of a delegation. */
const MAX_LIST_ITEMS = 1000;

const text = { type: "string" };
const name = { type: "string", minLength: 1, maxLength: 128 };
const count = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };
const domain = { enum: [...TRUST_DOMAINS] };
const list = (items: object) => ({ type: "array", items, maxItems: MAX_LIST_ITEMS });

/** Closed, so that no other signed object can pass for a statement. */
function statement(kind: Statement["kind"], members: object, optional: object = {}) {
  const required = {
    kind: { const: kind },
    tenant_id: text,
    ...members,
    signer_key_id: text,
    delegation_chain: list(text),
    signature: text,
  };
  return {
    type: "object",
    properties: { ...required, ...optional },
    required: Object.keys(required),
    additionalProperties: false,
  };
}

/** The shape of each statement. Values with a grammar of their own are left to its parser. */
export const STATEMENT_SCHEMAS: Record<Statement["kind"], JsonObject> = {
  delegation: statement("delegation", {
    delegation_id: text,
    trust_domain: domain,
    public_key: text,
    capabilities: list(name),
    expires_at: text,
  }, {
    workspaces: list(text),
    subjects: list(text),
    topics: list(text),
    agents: list(text),
    conductors: list(text),
    max_bytes: count,
  }),
  revocation: statement(
    "revocation",
    {},
    { delegation_id: text, key_id: text, reason: { type: "string", maxLength: 4096 } },
  ),
  root: statement("root", { trust_domain: domain, public_key: text }),
  epoch: statement("epoch", {
    epoch: count,
    node_key_id: text,
    offset: count,
    events_hash: { type: "string", maxLength: 128 },
  }),
};
