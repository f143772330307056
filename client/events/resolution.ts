/** The answering side of permissions and questions. */
import type { Envelope } from "../../protocol/envelope/envelope.ts";
import type { Connection } from "../connection.ts";
import type { EnvelopeItem } from "../subscriptions.ts";
import type { Fields } from "./draft.ts";

/** A verdict on a permission request, or the answer to a question. */
export type Decision = { allow: boolean; reason?: string } | { answer: string };

/** The newest 200 requests that can still be resolved, newest first; or those before an offset. */
export async function listPending(
  connection: Connection,
  workspace: string,
  { before, signal }: { before?: number; signal?: AbortSignal } = {},
): Promise<EnvelopeItem[]> {
  const path = `workspaces/${workspace}/interactions`;
  const options = { query: { before }, signal };
  return (await connection.json<{ pending: EnvelopeItem[] }>("GET", path, options)).pending;
}

/** What a key publishes to resolve an interaction. Of the request, its thread alone will do. */
export function resolutionOf(
  id: string,
  decision: Decision,
  keyId: string,
  { thread_id, correlation_id, event_id }: Partial<Envelope>,
): { type: string; payload: { resolution: string } & Record<string, unknown>; fields: Fields } {
  const fields = { thread_id, correlation_id, causation_id: event_id };
  if ("answer" in decision) {
    const payload = { interaction_id: id, resolution: "answered", answer: decision.answer };
    return { type: "question.resolved", payload, fields };
  }
  const payload = {
    interaction_id: id,
    resolution: decision.allow ? "allowed" : "denied",
    reason: decision.reason,
    actor: { kind: "signing_key", key_id: keyId },
  };
  return { type: "permission.resolved", payload, fields };
}
