/** How each built-in type reads in a conversation. */
import type { ComponentChildren } from "preact";
import type { Payloads } from "../../protocol/envelope/generated/types.ts";
import { formatDuration } from "../format.ts";
import type { IconName } from "../parts/icon.tsx";
import { Badge, type Tone } from "../parts/page.tsx";
import { oneLine, Text } from "../parts/text.tsx";
import { tellAudit } from "./audit.tsx";
import { type Entry, requestType } from "./entries.ts";

/** An entry in words: who did what, the detail, and how it ended. Speech has no icon. */
export interface Telling {
  icon?: IconName;
  tone?: Tone;
  who?: string;
  /** A person for whom the signer says that it acts. */
  person?: string;
  did?: ComponentChildren;
  body?: ComponentChildren;
  outcome?: { text: string; tone?: Tone };
  awaits?: "answer" | "result";
}

const TONES = new Map<unknown, Tone>([
  ...["succeeded", "completed", "allowed", "answered"].map((word) => [word, "good"] as const),
  ...["failed", "rejected", "denied", "high"].map((word) => [word, "bad"] as const),
  ["accepted", "info"],
  ["medium", "warn"],
]);

const name = (value: unknown) => value !== undefined && <code>{oneLine(value)}</code>;

function ended(word: string | undefined, ms?: number): Telling["outcome"] {
  if (word === undefined) return undefined;
  const took = ms === undefined ? "" : ` · ${formatDuration(ms)}`;
  return { text: oneLine(word).replace("_", " ") + took, tone: TONES.get(word) };
}

function remark(text: unknown, error?: { code: string; message?: string }) {
  if (error) return <p class="remark failed">{name(error.code)} {oneLine(error.message, 400)}</p>;
  return text !== undefined && <p class="remark">{oneLine(text, 400)}</p>;
}

function chat({ role, text, actor }: Payloads["chat.message"]): Telling {
  const did = role !== "agent" && <Badge>{oneLine(role)}</Badge>;
  return { person: actor?.email, did, body: <Text value={text} /> };
}

function tool(call?: Payloads["tool.call"], result?: Payloads["tool.result"]): Telling {
  return {
    icon: "tool",
    did: call
      ? <>called {name(call.tool_name)} {oneLine(call.target?.reference)}</>
      : <>finished the call {name(result!.call_id)}</>,
    body: remark(undefined, result?.error),
    outcome: ended(result?.outcome, result?.duration_ms),
    awaits: "result",
  };
}

function command(
  asked: Payloads["command.requested"] | undefined,
  result: Payloads["command.result"] | undefined,
  { first, replies }: Entry,
): Telling {
  const took = asked && result && result.status !== "accepted"
    ? Date.parse(replies.at(-1)!.accepted_at) - Date.parse(first.accepted_at)
    : undefined;
  return {
    icon: "command",
    person: asked?.actor?.email,
    did: asked
      ? (
        <>
          asked {first.envelope.destination_conductor_id} to run {name(asked.command)}{" "}
          {oneLine(asked.arguments)}
        </>
      )
      : <>reported on the command {name(result!.command_id)}</>,
    body: remark(result?.detail ?? result?.result, result?.error),
    outcome: ended(result?.status, took),
    awaits: "result",
  };
}

/** An approver is shown all that the request says of the call, and told if that is not all of it. */
function permission(
  asked?: Payloads["permission.requested"],
  verdict?: Payloads["permission.resolved"],
): Telling {
  return {
    icon: "shield",
    tone: verdict ? "plain" : "warn",
    did: asked
      ? (
        <>
          {verdict ? "asked" : "asks"} to use {name(asked.tool_name)}{" "}
          {asked.risk && <Badge tone={TONES.get(asked.risk)}>{oneLine(asked.risk)} risk</Badge>}
        </>
      )
      : <>resolved the request {name(verdict!.interaction_id)}</>,
    body: (
      <>
        {asked?.arguments !== undefined && <Text code value={asked.arguments} />}
        {asked?.tool_input && <Text code value={asked.tool_input} />}
        {asked?.arguments_truncated && <p class="remark failed">The sender shortened this.</p>}
        {asked?.redacted && remark("The sender removed secrets from this.")}
        {remark(verdict?.reason)}
      </>
    ),
    outcome: ended(verdict?.resolution),
    awaits: "answer",
  };
}

function question(
  asked?: Payloads["question.requested"],
  reply?: Payloads["question.resolved"],
): Telling {
  return {
    icon: "question",
    tone: reply ? "plain" : "warn",
    did: !asked
      ? <>resolved the question {name(reply!.interaction_id)}</>
      : reply
      ? "asked"
      : "asks",
    body: (
      <>
        {asked && <Text value={asked.question} />}
        {reply?.answer !== undefined && (
          <blockquote>
            <Text value={reply.answer} />
          </blockquote>
        )}
      </>
    ),
    outcome: ended(reply?.resolution),
    awaits: "answer",
  };
}

function decision({ statement }: Payloads["decision.record"]): Telling {
  return { icon: "decision", tone: "info", did: "decided", body: <Text value={statement} /> };
}

function lifecycle({ state, reason }: Payloads["agent.lifecycle"]): Telling {
  const did = `${state === "failed" ? "has" : "is"} ${oneLine(state)}`;
  return { icon: "dot", tone: TONES.get(state), did, body: remark(reason) };
}

type Teller = (request: never, reply: never, entry: Entry) => Telling;

const TELLERS = new Map<string, Teller>([
  ["chat.message", chat],
  ["tool.call", tool],
  ["command.requested", command],
  ["permission.requested", permission],
  ["question.requested", question],
  ["decision.record", decision],
  ["agent.lifecycle", lifecycle],
]);

export function tell(entry: Entry): Telling {
  const type = requestType(entry.first);
  if (type.startsWith("audit.")) return tellAudit(entry.first);
  const [request, reply] = [entry.request, entry.replies.at(-1)]
    .map((item) => item?.envelope.payload as never);
  return TELLERS.get(type)?.(request, reply, entry) ?? tellPlainly(entry);
}

/** For a type that the console does not know. */
export function tellPlainly({ first: { envelope } }: Entry): Telling {
  const did = <>published {name(envelope.event_type)}</>;
  return { icon: "dot", did, body: <Text code value={envelope.payload} /> };
}
