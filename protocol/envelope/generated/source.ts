// Generated from registry.yaml and schemas/ by `deno task generate`. Do not edit.

import yaml from "../../../registry.yaml" with { type: "text" };
import common from "../../../schemas/common.json" with { type: "text" };
import envelope from "../../../schemas/envelope.json" with { type: "text" };
import agent_lifecycle from "../../../schemas/payload/agent.lifecycle.json" with { type: "text" };
import audit_incident from "../../../schemas/payload/audit.incident.json" with { type: "text" };
import audit_schema from "../../../schemas/payload/audit.schema.json" with { type: "text" };
import audit_security from "../../../schemas/payload/audit.security.json" with { type: "text" };
import audit_signature from "../../../schemas/payload/audit.signature.json" with { type: "text" };
import chat_message from "../../../schemas/payload/chat.message.json" with { type: "text" };
import command_requested from "../../../schemas/payload/command.requested.json" with {
  type: "text",
};
import command_result from "../../../schemas/payload/command.result.json" with { type: "text" };
import decision_record from "../../../schemas/payload/decision.record.json" with { type: "text" };
import permission_requested from "../../../schemas/payload/permission.requested.json" with {
  type: "text",
};
import permission_resolved from "../../../schemas/payload/permission.resolved.json" with {
  type: "text",
};
import question_requested from "../../../schemas/payload/question.requested.json" with {
  type: "text",
};
import question_resolved from "../../../schemas/payload/question.resolved.json" with {
  type: "text",
};
import tool_call from "../../../schemas/payload/tool.call.json" with { type: "text" };
import tool_result from "../../../schemas/payload/tool.result.json" with { type: "text" };
import type { RegistrySource } from "../source.ts";

/** The built-in registry's files. Importing them takes no permission. */
export const BUILT_IN_SOURCE: RegistrySource = {
  yaml,
  schemas: {
    "schemas/common.json": common,
    "schemas/envelope.json": envelope,
    "schemas/payload/agent.lifecycle.json": agent_lifecycle,
    "schemas/payload/audit.incident.json": audit_incident,
    "schemas/payload/audit.schema.json": audit_schema,
    "schemas/payload/audit.security.json": audit_security,
    "schemas/payload/audit.signature.json": audit_signature,
    "schemas/payload/chat.message.json": chat_message,
    "schemas/payload/command.requested.json": command_requested,
    "schemas/payload/command.result.json": command_result,
    "schemas/payload/decision.record.json": decision_record,
    "schemas/payload/permission.requested.json": permission_requested,
    "schemas/payload/permission.resolved.json": permission_resolved,
    "schemas/payload/question.requested.json": question_requested,
    "schemas/payload/question.resolved.json": question_resolved,
    "schemas/payload/tool.call.json": tool_call,
    "schemas/payload/tool.result.json": tool_result,
  },
};
