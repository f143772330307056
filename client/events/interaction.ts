import { v7 as uuidv7 } from "uuid";
import type { Envelope, PayloadOf } from "../../protocol/envelope/envelope.ts";
import type {
  PermissionRequestedPayload,
  PermissionResolvedPayload,
  QuestionRequestedPayload,
  QuestionResolvedPayload,
} from "../../protocol/envelope/generated/types.ts";
import { Refusal } from "../../protocol/errors.ts";
import { allows } from "../../protocol/keys/authority.ts";
import { abortable } from "../backoff.ts";
import type { Client } from "../client.ts";
import { isRetryable } from "../exchange.ts";
import { type AwaitOptions, type Pending, request } from "./request.ts";

/** How long an expiry may take to settle with a broker that is slow or away. */
const SETTLE_MS = 5000;

type Defaulted = "interaction_id" | "agent_id" | "on_timeout";
type Asking<Payload extends Record<Defaulted, string>> =
  & Omit<Payload, Defaulted>
  & Partial<Pick<Payload, Defaulted>>;

/** By default the id is a UUID, the agent is `source_agent_id`, and `on_timeout` is `deny`. */
export type PermissionRequest = Asking<PermissionRequestedPayload>;
/** The defaults are those of a {@link PermissionRequest}. */
export type QuestionRequest = Asking<QuestionRequestedPayload>;

/** How a permission request ended. `envelope` is absent if it expired with no record of that. */
export type Verdict = PermissionResolvedPayload & {
  allowed: boolean;
  envelope?: Envelope<"permission.resolved">;
};
/** How a question ended. `envelope` is absent if it expired with no record of that. */
export type Answer = QuestionResolvedPayload & { envelope?: Envelope<"question.resolved"> };

type Resolved = "permission.resolved" | "question.resolved";

/** The function behind {@link Client.askPermission}. */
export async function askPermission(
  client: Client,
  asking: PermissionRequest,
  options: AwaitOptions,
): Promise<Verdict> {
  const outcome = await ask(client, "permission.requested", "permission.resolved", asking, options);
  return { ...outcome, allowed: outcome.resolution === "allowed" } as Verdict;
}

/** The function behind {@link Client.askQuestion}. */
export function askQuestion(
  client: Client,
  asking: QuestionRequest,
  options: AwaitOptions,
): Promise<Answer> {
  return ask(client, "question.requested", "question.resolved", asking, options) as Promise<Answer>;
}

async function ask(
  client: Client,
  type: string,
  replyType: Resolved,
  asking: PermissionRequest | QuestionRequest,
  options: AwaitOptions,
): Promise<PayloadOf<Resolved> & { envelope?: Envelope<Resolved> }> {
  const {
    interaction_id = uuidv7(),
    agent_id = options.fields?.source_agent_id ?? client.defaults.source_agent_id,
    on_timeout = "deny",
  } = asking;
  const pending = await request<string, Resolved>(
    client,
    { type, payload: { ...asking, interaction_id, agent_id, on_timeout } },
    { type: replyType, fits: (reply) => reply.interaction_id === interaction_id },
    options,
  );
  if (asking.interaction_id !== undefined) await requireFirst(client, pending, options);
  const expiry = { interaction_id, resolution: "expired" } as const;
  const envelope = await pending.wait() ??
    await settle(client, pending, replyType, expiry, options);
  return { ...envelope?.payload ?? expiry, envelope };
}

/** The first request under an id stands, and its answer must not pass for an answer to this one. */
async function requireFirst(
  client: Client,
  { request, offset }: Pending<Resolved>,
  { signal }: AwaitOptions,
): Promise<void> {
  const idOf = ({ payload }: Envelope) => (payload as PermissionRequest).interaction_id;
  const subject = (await client.catalog()).subjectOf(request);
  const earlier = client.read({ workspace: request.workspace_id, subject, before: offset, signal });
  for await (const item of earlier) {
    if (idOf(item.envelope) !== idOf(request)) continue;
    throw new Refusal(
      "event_conflict",
      `The request at offset ${item.offset} has this interaction_id; choose a new one.`,
    );
  }
}

/** Records the expiry if the key may. A resolution that reached the log first stands instead. */
async function settle(
  client: Client,
  pending: Pending<Resolved>,
  type: Resolved,
  expiry: PayloadOf<Resolved>,
  { fields }: AwaitOptions,
): Promise<Envelope<Resolved> | undefined> {
  const signal = AbortSignal.timeout(SETTLE_MS);
  const { event_id: causation_id, correlation_id } = pending.request;
  const own = { event_id: undefined, sequence: undefined, occurred_at: undefined };
  try {
    if (await maySign(client, type, signal)) {
      const links = { ...fields, ...own, expires_at: undefined, correlation_id, causation_id };
      return (await abortable(client.publish(type, expiry, links), signal)).envelope;
    }
  } catch (error) {
    // Whatever kept the expiry out, `already_resolved` above all, the log has the last word.
    if (!(error instanceof Refusal) && !isRetryable(error) && !signal.aborted) throw error;
  }
  return pending.look(signal).catch((error) =>
    isRetryable(error) ? undefined : Promise.reject(error)
  );
}

/** Asked beforehand, since an attempt without the capability would be audited as an offence. */
async function maySign(client: Client, type: string, signal: AbortSignal): Promise<boolean> {
  const { keyId, chain } = await client.connection.signer();
  const { delegations } = await client.keys({ keyId, signal });
  const held = delegations.find(({ delegation_id }) => delegation_id === chain[0])?.capabilities;
  return (await client.catalog()).event(type).capabilities.every((name) => allows(held, name));
}
