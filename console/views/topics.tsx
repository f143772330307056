import { formatBytes } from "../../client/text.ts";
import { allows } from "../../protocol/keys/authority.ts";
import { useConsole } from "../context.ts";
import { counted, shortId } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { Barred, Empty, Heading, Loading, NavLink } from "../parts/page.tsx";
import { usePages } from "../parts/pager.tsx";
import { Graph, type ListedCommit } from "./graph.tsx";

interface TopicPage {
  topics: { topic: string; commits: number; bytes: number }[];
  next: string | null;
}

const ABOUT = "End-to-end encrypted. The broker sees the shape of the history, not its content.";

/** The workspace's topics, and the DAG of one. */
export function Topics() {
  const { session, place: { view, workspace, topic: asked } } = useConsole();
  const [after, buttons] = usePages<string>();
  const may = (capability: string) =>
    session.can(capability) && allows(session.caller.workspaces, workspace);
  const list = useLoad<TopicPage>(
    (signal) =>
      may("topic.list")
        ? session.connection.json("GET", `workspaces/${workspace}/topics`, {
          query: { after, limit: 50 },
          signal,
        })
        : Promise.resolve({ topics: [], next: null }),
    [after],
    3000,
  );
  const topic = asked ?? list.value?.topics[0]?.topic;
  return (
    <div class="split">
      {topic && (
        <nav class="list" aria-label="Topics">
          <h2>Topics</h2>
          {list.value?.topics.map(({ topic: id, commits, bytes }) => (
            <NavLink key={id} to={{ view, workspace, topic: id }} current={id === topic}>
              <span>
                <code>{shortId(id)}</code>
                <small>{counted(commits, "commit")} · {formatBytes(bytes)}</small>
              </span>
            </NavLink>
          ))}
          {buttons(list.value?.next)}
        </nav>
      )}
      <section class="column">
        <Heading title={topic ? `Topic ${shortId(topic)}` : "Topics"} about={ABOUT} />
        <div class="scroller page">
          {!may(topic ? "topic.read" : "topic.list")
            ? <Barred needs={topic ? "topic.read" : "topic.list"} />
            : topic
            ? <History key={topic} topic={topic} />
            : (
              <Loading of={list}>
                {() => (
                  <Empty icon="topics" title="No topics">
                    <code>countersign topic</code> creates one.
                  </Empty>
                )}
              </Loading>
            )}
        </div>
      </section>
    </div>
  );
}

function History({ topic }: { topic: string }) {
  const { session, place: { workspace } } = useConsole();
  const [before, buttons] = usePages<number>(["Newer", "Older"]);
  const page = useLoad<{ commits: ListedCommit[]; next: number | null }>(
    (signal) =>
      session.connection.json("GET", `workspaces/${workspace}/topics/${topic}/commits`, {
        query: { before, limit: 60 },
        signal,
      }),
    [before],
    2000,
  );
  return (
    <Loading of={page}>
      {({ commits, next }) =>
        commits.length === 0 ? <Empty icon="topics" title="No commits" /> : (
          <>
            <p class="muted small">
              <code>{topic}</code> · newest first, a colour for each publisher
            </p>
            <Graph commits={commits} />
            {buttons(next)}
          </>
        )}
    </Loading>
  );
}
