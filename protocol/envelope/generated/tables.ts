// Generated from registry.yaml and schemas/ by `deno task generate`. Do not edit.

import type { RegistryDocument } from "../document.ts";

/** The protocol version that is written. */
export const PROTOCOL_VERSION = "1.3";
/** The only major version that is read. */
export const PROTOCOL_MAJOR = 1;
/** The minor version that is written. Any is read. */
export const PROTOCOL_MINOR = 3;

/** The built-in event types. */
export const EVENT_TYPES = [
  "agent.lifecycle",
  "audit.incident",
  "audit.schema",
  "audit.security",
  "audit.signature",
  "chat.message",
  "command.requested",
  "command.result",
  "decision.record",
  "permission.requested",
  "permission.resolved",
  "question.requested",
  "question.resolved",
  "tool.call",
  "tool.result",
] as const;
/** One of {@link EVENT_TYPES}. */
export type EventType = typeof EVENT_TYPES[number];

/** What signers of the built-in types must hold. */
export const CAPABILITIES = [
  "agent.lifecycle",
  "audit.write",
  "command.execute",
  "command.issue",
  "interaction.request",
  "interaction.resolve",
  "thread.write",
] as const;
/** One of {@link CAPABILITIES}. */
export type Capability = typeof CAPABILITIES[number];

/** The classes of key that sign envelopes. */
export const TRUST_DOMAINS = ["saas-attested", "tenant"] as const;
/** One of {@link TRUST_DOMAINS}. */
export type TrustDomain = typeof TRUST_DOMAINS[number];

/** The content of registry.yaml. */
export const BUILT_IN_DOCUMENT: RegistryDocument = {
  "version": "1.3",
  "subject_classes": {
    "thread": "ol.v1.tenant.{tenant_id}.workspace.{workspace_id}.thread.{thread_id}.event.{type}",
    "conductor_command":
      "ol.v1.tenant.{tenant_id}.workspace.{workspace_id}.conductor.{conductor_id}.command.{type}",
    "conductor_result":
      "ol.v1.tenant.{tenant_id}.workspace.{workspace_id}.conductor.{conductor_id}.result.{command_id}.{type}",
    "audit": "ol.v1.tenant.{tenant_id}.workspace.{workspace_id}.audit.{type}",
  },
  "streams": [
    {
      "name": "OL_EVENTS",
      "subject_classes": ["thread", "audit", "conductor_result"],
      "retention": "limits",
      "max_age": "2160h",
      "discard": "old",
      "duplicate_window": "2h",
    },
    {
      "name": "OL_COMMANDS",
      "subject_classes": ["conductor_command"],
      "retention": "workqueue",
      "max_age": "24h",
      "discard": "old",
      "duplicate_window": "2h",
    },
  ],
  "events": [
    {
      "type": "agent.lifecycle",
      "schema": "schemas/payload/agent.lifecycle.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["agent.lifecycle"],
    },
    {
      "type": "audit.incident",
      "schema": "schemas/payload/audit.incident.json",
      "subject_class": "audit",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["audit.write"],
    },
    {
      "type": "audit.schema",
      "schema": "schemas/payload/audit.schema.json",
      "subject_class": "audit",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["audit.write"],
    },
    {
      "type": "audit.security",
      "schema": "schemas/payload/audit.security.json",
      "subject_class": "audit",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["audit.write"],
    },
    {
      "type": "audit.signature",
      "schema": "schemas/payload/audit.signature.json",
      "subject_class": "audit",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["audit.write"],
    },
    {
      "type": "chat.message",
      "schema": "schemas/payload/chat.message.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant", "saas-attested"],
      "capabilities": ["thread.write"],
    },
    {
      "type": "command.requested",
      "schema": "schemas/payload/command.requested.json",
      "subject_class": "conductor_command",
      "durability": "jetstream",
      "trust_domains": ["tenant", "saas-attested"],
      "capabilities": ["command.issue"],
    },
    {
      "type": "command.result",
      "schema": "schemas/payload/command.result.json",
      "subject_class": "conductor_result",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["command.execute"],
    },
    {
      "type": "decision.record",
      "schema": "schemas/payload/decision.record.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["thread.write"],
    },
    {
      "type": "permission.requested",
      "schema": "schemas/payload/permission.requested.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["interaction.request"],
    },
    {
      "type": "permission.resolved",
      "schema": "schemas/payload/permission.resolved.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant", "saas-attested"],
      "capabilities": ["interaction.resolve"],
    },
    {
      "type": "question.requested",
      "schema": "schemas/payload/question.requested.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["interaction.request"],
    },
    {
      "type": "question.resolved",
      "schema": "schemas/payload/question.resolved.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant", "saas-attested"],
      "capabilities": ["interaction.resolve"],
    },
    {
      "type": "tool.call",
      "schema": "schemas/payload/tool.call.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["thread.write"],
    },
    {
      "type": "tool.result",
      "schema": "schemas/payload/tool.result.json",
      "subject_class": "thread",
      "durability": "jetstream",
      "trust_domains": ["tenant"],
      "capabilities": ["thread.write"],
    },
  ],
};
