import { useEffect, useState } from "preact/hooks";
import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { useConsole } from "../context.ts";
import { useKeys, useLoad } from "../hooks.ts";
import { Barred, Empty, Failure, Heading, NavLink, Search } from "../parts/page.tsx";
import { usePages } from "../parts/pager.tsx";
import { Stream } from "./stream.tsx";

const TYPING_MS = 250;

/** What the types of each kind of event start with. */
const KINDS: Record<string, string[]> = {
  "All kinds": [""],
  Messages: ["chat."],
  Tools: ["tool."],
  Commands: ["command."],
  Approvals: ["permission.", "question."],
  Decisions: ["decision."],
  Lifecycle: ["agent."],
};

/** A workspace or one of its threads, as a live conversation. */
export function Timeline() {
  const { session, prefix, place: { workspace, thread, part } } = useConsole();
  const [kind, setKind] = useState("All kinds");
  const [typed, setTyped] = useState("");
  const [sought, setSought] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSought(typed.trim().toLowerCase()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useKeys({ "/": () => document.querySelector<HTMLElement>("[type=search]")?.focus() });

  const [title, lane] = thread
    ? [`#${thread}`, `thread.${thread}.>`]
    : part === "commands"
    ? ["Commands", "conductor.>"]
    : ["All activity", ">"];
  const subject = `${prefix}.${lane}`;
  const filtered = sought !== "" || kind !== "All kinds";
  const test = ({ envelope }: EnvelopeItem) =>
    KINDS[kind].some((start) => envelope.event_type.startsWith(start)) && holds(envelope, sought);
  // A command's subject is its conductor's, but it may name the thread that it came from.
  const commands = {
    workspace,
    subject: `${prefix}.conductor.>`,
    test: (item: EnvelopeItem) => item.envelope.thread_id === thread && test(item),
  };

  return (
    <div class="split">
      <Threads />
      <section class="column">
        <Heading title={title}>
          <select aria-label="Kind" value={kind} onChange={(e) => setKind(e.currentTarget.value)}>
            {Object.keys(KINDS).map((name) => <option key={name}>{name}</option>)}
          </select>
          <Search label="Filter events" value={typed} onChange={setTyped} />
        </Heading>
        {!session.sees(workspace, subject) ? <Barred needs="event.read" /> : (
          <Stream
            key={[subject, kind, sought].join()}
            source={{ workspace, subject, test: filtered ? test : undefined }}
            beside={thread && session.sees(workspace, commands.subject) ? commands : undefined}
          >
            {filtered
              ? (
                <Empty icon="timeline" title="No match">
                  New events that match will appear here.
                </Empty>
              )
              : (
                <Empty icon="timeline" title="Nothing here yet">
                  Try <code>countersign publish -w {workspace} --text hello</code>
                </Empty>
              )}
          </Stream>
        )}
      </section>
    </div>
  );
}

function Threads() {
  const { session, prefix, place: { workspace, thread, part } } = useConsole();
  const [after, buttons] = usePages<string>();
  const { value, error } = useLoad<{ threads: { thread_id: string }[]; next: string | null }>(
    (signal) =>
      session.sees(workspace, `${prefix}.thread.*.>`)
        ? session.connection.json("GET", `workspaces/${workspace}/threads`, {
          query: { after, limit: 50 },
          signal,
        })
        : undefined,
    [after],
    3000,
  );
  return (
    <nav class="list" aria-label="Threads">
      <NavLink to={{ workspace }} current={!thread && !part}>All activity</NavLink>
      <NavLink to={{ workspace, part: "commands" }} current={!thread && !!part}>Commands</NavLink>
      <h2>Threads</h2>
      {!value && <Failure error={error} />}
      {value?.threads.map(({ thread_id: id }) => (
        <NavLink key={id} to={{ workspace, thread: id }} current={id === thread}>
          <span>
            <span class="muted">#</span> {id}
          </span>
        </NavLink>
      ))}
      {buttons(value?.next)}
    </nav>
  );
}

/** Whether any value, at any depth, holds this lower-case text. Names of fields do not count. */
function holds(value: unknown, sought: string): boolean {
  if (typeof value !== "object" || !value) return String(value).toLowerCase().includes(sought);
  return Object.entries(value).some(([name, part]) => name !== "signature" && holds(part, sought));
}
