/** The demo's keys, and a client for each. */
import { type Client, connect } from "../../client/client.ts";
import type { Fields } from "../../client/events/draft.ts";
import type { Grant } from "../../client/keys.ts";
import type { Credential } from "../../protocol/keys/credential.ts";

/** The name is the label: it is in every subject, and on every screen of the console. */
export const WORKSPACE = "simulated";

const AGENT = ["thread.write", "agent.lifecycle", "interaction.request", "event.read"];

export type Cast = Awaited<ReturnType<typeof enrolCast>>;

/** Builds the tree of keys below the root. Whatever it opens goes on `clients`, to be closed. */
export async function enrolCast(url: string, root: Credential, clients: AsyncDisposableStack) {
  const join = async (credential: Credential, defaults?: Fields) =>
    clients.use(await connect({ url, credential, workspace: WORKSPACE, defaults }));
  const enrol = async (issuer: Client, id: string, grant: Grant, defaults?: Fields) =>
    join(await issuer.delegate({ id, ...grant }), defaults);

  const operator = await join(root);
  const workspaces = [WORKSPACE];
  const conductor = await enrol(operator, "conductor", {
    capabilities: [...AGENT, "command.issue", "command.execute", "event.consume", "key.delegate"],
    workspaces,
    conductors: ["builder"],
  });
  const agent = (name: string, thread: string, more: string[] = []) =>
    enrol(
      conductor,
      name,
      { capabilities: [...AGENT, ...more], agents: [name] },
      { thread_id: thread, source_agent_id: name },
    );
  const device = (name: string) =>
    enrol(operator, name, {
      capabilities: ["topic.read", "topic.write"],
      workspaces,
      maxBytes: 50_000_000,
    });

  return {
    operator,
    conductor,
    planner: await agent("planner", "release", ["command.issue"]),
    coder: await agent("coder", "release"),
    watcher: await agent("watcher", "on-call"),
    scraper: await agent("scraper", "on-call"),
    builder: await enrol(
      conductor,
      "builder",
      { capabilities: ["command.execute", "event.consume"], conductors: ["builder"] },
      { source_conductor_id: "builder", conductor_epoch: 1 },
    ),
    person: await enrol(
      operator,
      "chat-app",
      { capabilities: ["thread.write"], agents: ["chat-app"], workspaces },
      { thread_id: "release", source_agent_id: "chat-app" },
    ),
    laptop: await device("laptop"),
    phone: await device("phone"),
  };
}
