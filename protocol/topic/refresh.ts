import { Refusal, SchemaViolationError } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { isId } from "./id.ts";

/** Asks a broker to hide the strict ancestors of `heads`. */
export interface TopicRefresh {
  kind: "topic_refresh";
  tenant_id: string;
  workspace_id: string;
  topic: string;
  heads: string[];
  /** By the topic key, over the RFC 8785 form of the other fields, in base64url. */
  signature: string;
}

const isName = (value: unknown) => typeof value === "string" && value.length > 0;

const FIELDS: Record<keyof TopicRefresh, [test: (value: unknown) => boolean, expected: string]> = {
  kind: [(value) => value === "topic_refresh", `"topic_refresh"`],
  tenant_id: [isName, "the tenant's id"],
  workspace_id: [isName, "the workspace's id"],
  topic: [isId, "a topic id"],
  heads: [
    (value) => Array.isArray(value) && value.length > 0 && value.every(isId),
    "a list of one or more commit ids",
  ],
  signature: [
    (value) => typeof value === "string" && /^[\w-]{85}[AQgw]$/.test(value),
    "64 bytes in base64url",
  ],
};

/**
 * Checks the shape of a parsed topic refresh. It does not check the signature.
 *
 * @throws {Refusal} `schema_violation`, or `too_large` for too many heads.
 */
export function parseRefresh(value: unknown): TopicRefresh {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new SchemaViolationError("A topic refresh must be a JSON object.");
  }
  const unknown = Object.keys(value).find((name) => !Object.hasOwn(FIELDS, name));
  if (unknown !== undefined) {
    throw new SchemaViolationError(`A topic refresh has no field ${JSON.stringify(unknown)}.`);
  }
  for (const [name, [test, expected]] of Object.entries(FIELDS)) {
    if (!test(Reflect.get(value, name))) {
      throw new SchemaViolationError(`A topic refresh's ${name} must be ${expected}.`);
    }
  }
  const refresh = value as TopicRefresh;
  if (refresh.heads.length > LIMITS.knownHeads) {
    throw new Refusal("too_large", `A topic refresh names at most ${LIMITS.knownHeads} heads.`);
  }
  return refresh;
}
