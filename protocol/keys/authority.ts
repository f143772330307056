import type { Envelope } from "../envelope/envelope.ts";
import { covers, matches, parsePattern, type Pattern } from "../envelope/pattern.ts";
import { formatTime, parseTime } from "../envelope/time.ts";
import { Refusal } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Delegation } from "./statements.ts";

/** What a key can be allowed beside publishing the registry's event types. */
export const BROKER_CAPABILITIES = [
  "event.consume",
  "event.read",
  "key.delegate",
  "key.read",
  "log.replicate",
  "topic.list",
  "topic.read",
  "topic.refresh",
  "topic.write",
] as const;

/** One of {@linkcode BROKER_CAPABILITIES}. */
export type BrokerCapability = typeof BROKER_CAPABILITIES[number];

/** All that a key may do through one chain of delegations. An absent list or limit allows all. */
export interface Authority {
  role: "root" | "delegate" | "node" | "operator";
  trustDomain: string;
  /** How many delegations lie between the key and its root. */
  depth: number;
  expiresAt: number;
  capabilities?: readonly string[];
  workspaces?: readonly string[];
  subjects?: readonly Pattern[];
  topics?: readonly string[];
  agents?: readonly string[];
  conductors?: readonly string[];
  maxBytes?: number;
}

/** What the registry asks of whoever signs an event type. */
export interface SigningRule {
  type: string;
  trustDomains: readonly string[];
  capabilities: readonly string[];
}

/** The parts of an envelope that a key's limits bear on. */
export interface Claims {
  workspace: string;
  subject: string;
  agents: readonly string[];
  conductor?: string;
}

const UNLIMITED = { trustDomain: "tenant", depth: 0, expiresAt: Infinity };

/** A broker's own key signs audit events and checkpoints, and nothing else. */
export const NODE_AUTHORITY: Authority = {
  ...UNLIMITED,
  role: "node",
  capabilities: [],
  conductors: [],
};

/** The operator's key replicates every tenant. It also founds tenants and names their leaders. */
export const OPERATOR_AUTHORITY: Authority = {
  ...UNLIMITED,
  role: "operator",
  capabilities: ["log.replicate"],
};

/** A `tenant` root may do anything; another domain's may delegate, and sign what is open to it. */
export function rootAuthority(trustDomain: string, rules: readonly SigningRule[]): Authority {
  if (trustDomain === "tenant") return { ...UNLIMITED, role: "root" };
  const open = rules.filter((rule) => rule.trustDomains.includes(trustDomain));
  const capabilities = ["key.delegate", ...open.flatMap((rule) => rule.capabilities)];
  return { ...UNLIMITED, role: "root", trustDomain, capabilities };
}

/** Whether this is a root of the `tenant` domain, which governs the whole tenant. */
export function isTenantRoot(authority: Authority): boolean {
  return authority.role === "root" && authority.trustDomain === "tenant";
}

/** The authority of a delegation's key, given that {@linkcode requireNarrowing} allowed it. */
export function narrow(issuer: Authority, delegation: Delegation): Authority {
  return {
    role: "delegate",
    trustDomain: issuer.trustDomain,
    depth: issuer.depth + 1,
    expiresAt: parseTime(delegation.expires_at),
    // A later registry can take capabilities from a root, and so from those below it.
    capabilities: delegation.capabilities.filter((name) => allows(issuer.capabilities, name)),
    workspaces: delegation.workspaces ?? issuer.workspaces,
    subjects: delegation.subjects?.map(parsePattern) ?? issuer.subjects,
    topics: delegation.topics ?? issuer.topics,
    agents: delegation.agents ?? issuer.agents,
    conductors: delegation.conductors ?? [],
    maxBytes: delegation.max_bytes ?? issuer.maxBytes,
  };
}

/** @throws {Refusal} Unless the issuer may delegate, and holds all that the delegation gives. */
export function requireNarrowing(issuer: Authority, delegation: Delegation): void {
  if (issuer.depth >= LIMITS.chainDepth) {
    throw new Refusal(
      "chain_too_deep",
      `A delegation lies at most ${LIMITS.chainDepth} below a root; have a higher key issue it.`,
    );
  }
  requireDomain(issuer, delegation.trust_domain);
  requireCapability(issuer, "key.delegate");
  for (const name of delegation.capabilities) requireCapability(issuer, name);
  for (const list of ["workspaces", "topics", "agents", "conductors"] as const) {
    if (!issuer[list]) continue;
    const held = new Set(issuer[list]);
    const wider = delegation[list]?.find((value) => !held.has(value));
    if (wider !== undefined) throw outside(list, wider);
  }
  for (const subject of delegation.subjects ?? []) requireSubjects(issuer, parsePattern(subject));
  if ((delegation.max_bytes ?? 0) > (issuer.maxBytes ?? Infinity)) {
    throw outside("max_bytes", String(delegation.max_bytes));
  }
  if (parseTime(delegation.expires_at) > issuer.expiresAt) {
    throw new Refusal(
      "subject_authorisation",
      `expires_at must be no later than the issuer's own, ${formatTime(issuer.expiresAt)}.`,
    );
  }
}

/** @throws {Refusal} `delegation_expired` from the moment that the key's delegation ends. */
export function requireCurrent(authority: Pick<Authority, "expiresAt">, now: number): void {
  if (now < authority.expiresAt) return;
  throw new Refusal(
    "delegation_expired",
    `The delegation expired at ${formatTime(authority.expiresAt)}; ask its issuer for a new one.`,
  );
}

/** @throws {Refusal} `capability_missing` unless the key holds at least one of those named. */
export function requireCapability(authority: Authority, ...anyOf: string[]): void {
  if (anyOf.some((name) => allows(authority.capabilities, name))) return;
  throw new Refusal(
    "capability_missing",
    `This needs the capability ${anyOf.join(" or ")}; use a key that was delegated it.`,
  );
}

/** @throws {Refusal} `subject_authorisation` if the key's list leaves the value out. */
export function requireWithin(
  authority: Authority,
  list: "workspaces" | "topics" | "agents" | "conductors",
  value: string,
): void {
  if (!allows(authority[list], value)) throw outside(list, value);
}

/** Whether one of the key's patterns covers all of this one. */
export function coversSubjects(authority: Authority, pattern: Pattern): boolean {
  return authority.subjects?.some((limit) => covers(limit, pattern)) ?? true;
}

/** @throws {Refusal} `subject_authorisation` unless {@linkcode coversSubjects}. */
export function requireSubjects(authority: Authority, pattern: Pattern): void {
  if (!coversSubjects(authority, pattern)) throw outside("subjects", pattern.join("."));
}

/** @throws {Refusal} Unless the key may sign an envelope of this type, domain and claims. */
export function requireMaySign(
  authority: Authority,
  rule: SigningRule,
  trustDomain: string,
  claims: Claims,
): void {
  requireDomain(authority, trustDomain);
  if (!rule.trustDomains.includes(trustDomain)) {
    throw new Refusal(
      "trust_domain_not_permitted",
      `${rule.type} must be signed in the trust domain ${rule.trustDomains.join(" or ")}.`,
    );
  }
  if (authority.role === "node" || authority.role === "operator") {
    if (authority.role === "operator" || !rule.type.startsWith("audit.")) {
      throw new Refusal(
        "capability_missing",
        `The ${authority.role} key cannot sign ${rule.type}.`,
      );
    }
  } else {
    for (const name of rule.capabilities) requireCapability(authority, name);
  }
  requireWithin(authority, "workspaces", claims.workspace);
  if (authority.subjects?.some((limit) => matches(limit, claims.subject)) === false) {
    throw outside("subjects", claims.subject);
  }
  for (const agent of claims.agents) requireWithin(authority, "agents", agent);
  if (claims.conductor !== undefined) requireWithin(authority, "conductors", claims.conductor);
}

/** What an envelope claims about its place and its author. */
export function claimsOf(envelope: Envelope, subject: string): Claims {
  const named = [envelope.source_agent_id, (envelope.payload as { agent_id?: unknown }).agent_id];
  return {
    workspace: envelope.workspace_id,
    subject,
    // A registry may let `agent_id` be anything. What is no string is no key's agent.
    agents: named.filter((id) => id !== undefined).map((id) => typeof id === "string" ? id : "?"),
    conductor: envelope.source_conductor_id,
  };
}

/** Whether a list, which may be absent, lets a value through. */
export function allows(list: readonly string[] | null | undefined, value: string): boolean {
  return list?.includes(value) ?? true;
}

function requireDomain(authority: Authority, trustDomain: string): void {
  if (authority.trustDomain === trustDomain) return;
  throw new Refusal(
    "trust_domain_not_permitted",
    `trust_domain is ${trustDomain}, but the signing key belongs to ${authority.trustDomain}.`,
  );
}

function outside(limit: string, value: string): Refusal {
  return new Refusal(
    "subject_authorisation",
    `${value} is outside the key's limit on ${limit}; use a key whose delegation includes it.`,
  );
}
