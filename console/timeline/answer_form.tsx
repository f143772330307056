import { useState } from "preact/hooks";
import { draft } from "../../client/events/draft.ts";
import { type Decision, resolutionOf } from "../../client/events/resolution.ts";
import type { Envelope } from "../../protocol/envelope/envelope.ts";
import { useConsole } from "../context.ts";
import { formatDuration } from "../format.ts";
import { useAction, useNow } from "../hooks.ts";
import { LoadSigningKey } from "../parts/credential.tsx";
import { Failure } from "../parts/page.tsx";
import { oneLine } from "../parts/text.tsx";

const MAX_OPTIONS = 20;

/** Answers a permission request or a question, signed in this page. */
export function AnswerForm({ request }: { request: Envelope }) {
  const { signing } = useConsole();
  const [text, setText] = useState("");
  const [sent, setSent] = useState<string>();
  const leftMs = (request.expires_at ? Date.parse(request.expires_at) : Infinity) - useNow();
  const { run, busy, error } = useAction(async (decision: Decision) => {
    const id = String(request.payload.interaction_id);
    const { type, payload, fields } = resolutionOf(id, decision, signing!.caller.key_id, request);
    const { workspace_id } = request;
    await signing!.publisher!.publish(draft(type, payload, { ...fields, workspace_id }));
    setSent(payload.resolution);
  });

  if (sent) return <p class="answer settled" role="status">You {sent} this.</p>;
  if (leftMs <= 0) return <p class="answer settled">It expired without an answer.</p>;
  const expiry = leftMs < Infinity && (
    <span class="muted small">Expires in {formatDuration(Math.ceil(leftMs / 1000) * 1000)}</span>
  );
  if (!signing?.can("interaction.resolve")) {
    return (
      <div class="answer">
        <LoadSigningKey label="Load a credential to answer" />
        {signing && <span class="small failed">The loaded key lacks interaction.resolve.</span>}
        {expiry}
      </div>
    );
  }

  const isQuestion = request.event_type === "question.requested";
  const { options } = request.payload;
  const label = isQuestion ? "Your answer" : "Reason (optional)";
  const button = (name: string, decision: Decision, style?: string) => (
    <button
      type="button"
      class={style}
      disabled={busy}
      onClick={() => run(decision)}
    >
      {name}
    </button>
  );
  const reason = text.trim() || undefined;
  return (
    <form
      class="answer"
      onSubmit={(event) => {
        event.preventDefault();
        // Enter in the reason must not decide for the person.
        if (isQuestion && reason) run({ answer: text });
      }}
    >
      {isQuestion && Array.isArray(options) &&
        options.slice(0, MAX_OPTIONS).map((answer) => button(oneLine(answer), { answer }))}
      <input
        aria-label={label}
        placeholder={label}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      {isQuestion
        ? <button type="submit" class="primary" disabled={busy || !reason}>Answer</button>
        : (
          <>
            {button("Deny", { allow: false, reason })}
            {button("Allow", { allow: true, reason }, "primary")}
          </>
        )}
      {expiry}
      <Failure error={error} />
    </form>
  );
}
