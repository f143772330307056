import { useErrorBoundary } from "preact/hooks";
import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { useConsole } from "../context.ts";
import { formatClock, hueOf, shortId } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Badge } from "../parts/page.tsx";
import { oneLine } from "../parts/text.tsx";
import { linkTo, linkToEvent } from "../place.ts";
import { AnswerForm } from "./answer_form.tsx";
import type { Entry } from "./entries.ts";
import { tell, tellPlainly } from "./telling.tsx";

interface Props {
  entry: Entry;
  /** No reply to it can lie beyond what has been loaded. */
  live: boolean;
  /** It is the request that an answer under its id would resolve. A repeat of an id is not. */
  waiting: boolean;
}

export function Row(props: Props) {
  // A registry may give a built-in type another payload, which must not take the page down.
  const [failed] = useErrorBoundary();
  return <Told {...props} plainly={!!failed} />;
}

function Told({ entry, live, waiting, plainly }: Props & { plainly: boolean }) {
  const { place } = useConsole();
  const { first, replies } = entry;
  const { thread_id: thread, workspace_id: workspace } = first.envelope;
  const { icon, tone, did, body, outcome, awaits, ...told } = (plainly ? tellPlainly : tell)(entry);
  const who = oneLine(told.person ?? told.who ?? authorOf(first), 64);
  const via = told.person && `via ${oneLine(authorOf(first), 64)} `;
  const selected = [first, ...replies].some(({ offset }) => offset === place.event);
  const open = (item: EnvelopeItem) => linkToEvent(place, item.offset, workspace);
  const unanswered = awaits === "answer" && !outcome;
  const lapsed = Date.parse(first.envelope.expires_at ?? "") <= Date.now();
  return (
    <article class={`row ${icon ? "act" : "speech"} ${selected ? "selected" : ""}`}>
      <span class={`avatar ${icon ? tone ?? "plain" : hueOf(who)}`} aria-hidden="true">
        {icon ? <Icon name={icon} /> : [...who][0]}
      </span>
      <div class="told">
        <header>
          <p>
            <strong>{who}</strong> <span class="did">{via}{did}</span>{" "}
            {outcome && (
              <a href={open(replies.at(-1)!)} title="Open the reply">
                <Badge tone={outcome.tone}>{outcome.text}</Badge>
              </a>
            )}
            {live && awaits === "result" && !outcome && <Badge>no result yet</Badge>}
          </p>
          {thread && thread !== place.thread && (
            <a class="thread" href={linkTo({ workspace, thread })}>#{thread}</a>
          )}
          <a class="open" href={open(first)} aria-label={`Open event ${first.offset}`}>
            <time dateTime={first.accepted_at}>{formatClock(first.accepted_at)}</time>
          </a>
        </header>
        {body}
        {unanswered && (waiting || (live && lapsed)) && <AnswerForm request={first.envelope} />}
      </div>
    </article>
  );
}

/** The agent or conductor that an event names. Its key's limits are what back the name. */
function authorOf({ envelope }: EnvelopeItem): unknown {
  const { source_agent_id, source_conductor_id, payload, signer_key_id } = envelope;
  return payload.agent_id ?? source_agent_id ?? source_conductor_id ??
    `key ${shortId(signer_key_id)}`;
}
