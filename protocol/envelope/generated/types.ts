// Generated from registry.yaml and schemas/ by `deno task generate`. Do not edit.

/** The signed unit. Fields not listed here are signed, kept and forwarded. */
export type EnvelopeFields = {
  /** MAJOR.MINOR. Any minor version is accepted. */
  protocol_version: string;
  /** Unique in its workspace; a UUIDv7 by convention. */
  event_id: string;
  /** A type in the registry. */
  event_type: string;
  /** The class of key that signed. */
  trust_domain: "tenant" | "saas-attested";
  tenant_id: string;
  workspace_id: string;
  thread_id?: string;
  activity_id?: string;
  source_conductor_id?: string;
  /** Fences off earlier runs of the source conductor. */
  conductor_epoch?: number;
  source_agent_id?: string;
  destination_conductor_id?: string;
  destination_agent_id?: string;
  definition_digest?: string;
  /** By the signer's clock. */
  occurred_at: string;
  /** Counts the signer's envelopes. A gap is reported, never refused. */
  sequence: number;
  /** Shared by the envelopes of one piece of work. */
  correlation_id: string;
  /** The envelope that led to this one. */
  causation_id?: string;
  expires_at?: string;
  /** Checked against the schema of the event type. */
  payload: Record<string, unknown>;
  signer_key_id: string;
  /** Delegation ids, the signer's own first. Empty for a root. */
  delegation_chain: Array<string>;
  /** Covers the RFC 8785 form of every other field. */
  signature: string;
};

/** A person for whose login the signer vouches. */
export type Actor = {
  user_id: string;
  email: string;
  authenticated_at: string;
};

/** A key that acted for itself. */
export type KeyActor = {
  kind: "signing_key";
  key_id: string;
};

/** An agent has changed state. */
export type AgentLifecyclePayload = {
  agent_id: string;
  state: "starting" | "running" | "blocked" | "stopping" | "stopped" | "failed";
  /** The program that runs the agent. */
  harness?: string;
  /** Pins the agent's configuration. */
  definition_digest?: string;
  reason?: string;
};

/** Something went wrong in operation. */
export type AuditIncidentPayload = {
  incident_id: string;
  reason:
    | "max_deliveries"
    | "sequence_gap"
    | "missing_record"
    | "plan_policy"
    | "process_failure"
    | "lease_lost";
  severity?: "info" | "warning" | "error";
  /** The subject concerned. */
  subject?: string;
  /** The envelope concerned. */
  offending_event_id?: string;
  detail?: Record<string, unknown>;
};

/** An envelope was refused for its form. */
export type AuditSchemaPayload = {
  reason: "unsupported_major" | "unknown_event_type" | "schema_violation" | "malformed_envelope";
  /** The subject concerned. */
  subject?: string;
  /** The envelope concerned. */
  offending_event_id?: string;
  offending_event_type?: string;
  observed_protocol_version?: string;
  detail?: string;
};

/** A change or a finding that bears on security. */
export type AuditSecurityPayload = {
  reason:
    | "clock_skew"
    | "redaction"
    | "price_table_stale"
    | "key_registered"
    | "key_revoked"
    | "enrollment"
    | "subject_authorisation";
  /** How many like findings this one stands for. */
  occurrences?: number;
  /** The key concerned. */
  subject_key_id?: string;
  detail?: Record<string, unknown>;
};

/** An envelope was refused for its signature or its signer's authority. */
export type AuditSignaturePayload = {
  reason:
    | "invalid_signature"
    | "unresolvable_delegation"
    | "delegation_expired"
    | "key_compromised"
    | "chain_too_deep"
    | "trust_domain_not_permitted"
    | "capability_missing"
    | "clock_skew"
    | "envelope_expired";
  /** The subject concerned. */
  subject?: string;
  /** The envelope concerned. */
  offending_event_id?: string;
  /** The key that the refused envelope named. */
  signer_key_id?: string;
  detail?: string;
};

/** One turn of a conversation. */
export type ChatMessagePayload = {
  role: "human" | "agent" | "system";
  text: string;
  agent_id?: string;
  actor?: Actor;
};

/** Work for the destination conductor. */
export type CommandRequestedPayload = {
  command_id: string;
  /** The name of the operation. */
  command: string;
  arguments?: Record<string, unknown>;
  actor?: Actor;
};

/** How a command went. */
export type CommandResultPayload = {
  command_id: string;
  /** Every status but accepted is final. */
  status: "accepted" | "rejected" | "failed" | "completed";
  detail?: string;
  error?: {
    code: string;
    message?: string;
  };
  result?: Record<string, unknown>;
};

/** What was decided, and on what evidence. */
export type DecisionRecordPayload = {
  decision_id: string;
  statement: string;
  agent_id?: string;
  activity_id?: string;
  evidence?: Array<{
    kind: "event" | "artifact" | "external";
    reference: string;
    digest?: string;
  }>;
};

/** An agent asks before it uses a tool. */
export type PermissionRequestedPayload = {
  interaction_id: string;
  agent_id: string;
  tool_name: string;
  /** What the agent does if nobody answers. */
  on_timeout: "deny" | "abort_activity";
  activity_id?: string;
  lease_id?: string;
  /** The call as the approver will read it. */
  arguments?: string;
  /** Whether the sender shortened the arguments. */
  arguments_truncated?: boolean;
  tool_input?: Record<string, unknown>;
  risk?: "low" | "medium" | "high";
  /** Whether secrets were removed before publishing. */
  redacted?: boolean;
};

/** The verdict on a permission request. */
export type PermissionResolvedPayload = {
  interaction_id: string;
  resolution: "allowed" | "denied" | "expired";
  reason?: string;
  /** The person or the key that decided. */
  actor?: Actor | KeyActor;
};

/** An agent needs an answer to go on. */
export type QuestionRequestedPayload = {
  interaction_id: string;
  agent_id: string;
  question: string;
  /** What the agent does if nobody answers. */
  on_timeout: "deny" | "abort_activity";
  activity_id?: string;
  lease_id?: string;
  /** Answers to choose from. */
  options?: Array<string>;
};

/** The answer to a question, or the lack of one. */
export type QuestionResolvedPayload = {
  interaction_id: string;
  resolution: "answered" | "expired";
  answer?: string;
  actor?: Actor;
};

/** An agent has called a tool. The arguments appear only as a digest. */
export type ToolCallPayload = {
  call_id: string;
  agent_id: string;
  tool_name: string;
  activity_id?: string;
  /** What the tool acts on. */
  target?: {
    kind: "path" | "command" | "url" | "resource";
    reference: string;
  };
  arguments_digest?: string;
  /** Whether secrets were removed before publishing. */
  redacted?: boolean;
};

/** How a tool call ended. The output appears only as a digest. */
export type ToolResultPayload = {
  call_id: string;
  outcome: "succeeded" | "failed" | "not_run";
  duration_ms?: number;
  /** Required unless the call succeeded. */
  error?: {
    code: string;
    message?: string;
  };
  output_digest?: string;
  /** Whether secrets were removed before publishing. */
  redacted?: boolean;
};

/** The payload of each built-in type. */
export interface Payloads {
  "agent.lifecycle": AgentLifecyclePayload;
  "audit.incident": AuditIncidentPayload;
  "audit.schema": AuditSchemaPayload;
  "audit.security": AuditSecurityPayload;
  "audit.signature": AuditSignaturePayload;
  "chat.message": ChatMessagePayload;
  "command.requested": CommandRequestedPayload;
  "command.result": CommandResultPayload;
  "decision.record": DecisionRecordPayload;
  "permission.requested": PermissionRequestedPayload;
  "permission.resolved": PermissionResolvedPayload;
  "question.requested": QuestionRequestedPayload;
  "question.resolved": QuestionResolvedPayload;
  "tool.call": ToolCallPayload;
  "tool.result": ToolResultPayload;
}
