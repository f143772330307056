/** What the demo's agents say and do. It is a script: no model is asked and no tool is run. */
import type { Client } from "../../client/client.ts";
import { hasType } from "../../protocol/envelope/envelope.ts";
import type { ToolResultPayload } from "../../protocol/envelope/generated/types.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Cast } from "./cast.ts";

/** Waits so many beats, so that a person can follow along. */
export type Beat = (beats?: number) => Promise<void>;

const PATIENCE = { timeoutMs: 15 * 60_000 };
const FIXES = ["the retry loop", "the date parser", "the export dialog", "the search index"];

const say = (agent: Client, text: string) => agent.publish("chat.message", { role: "agent", text });

/** Who is there, and a key that oversteps and loses its place. */
export async function introduce(cast: Cast): Promise<void> {
  const { operator, conductor, planner, coder, watcher, scraper } = cast;
  await operator.publish(
    "chat.message",
    {
      role: "system",
      text:
        "These agents and people are simulated by a script. The keys, signatures and log are real.",
    },
    { thread_id: "release", source_agent_id: "demo" },
  );
  for (const agent of [planner, coder, watcher, scraper]) {
    const agent_id = agent.defaults.source_agent_id!;
    await agent.publish("agent.lifecycle", { agent_id, state: "running", harness: "simulated" });
  }
  await refused(scraper.publish("permission.resolved", {
    interaction_id: "my-own-request",
    resolution: "allowed",
  }));
  await conductor.revoke({
    delegationId: "scraper",
    reason: "It tried to approve its own request",
  });
  await refused(say(scraper, "Is anyone there?"));
}

/** The work on one release, up to where it needs a person. */
export async function prepareRelease(cast: Cast, round: number, beat: Beat): Promise<void> {
  const { person, planner, coder } = cast;
  const fix = FIXES[round % FIXES.length];
  const actor = {
    user_id: "sam",
    email: "sam@example.com",
    authenticated_at: new Date().toISOString(),
  };
  const text = `Please fix ${fix} and ship it as ${version(round)}.`;
  await person.publish("chat.message", { role: "human", text, actor });
  await beat();
  await say(planner, "On it. Coder takes the fix, and I will build once the tests pass.");
  await call(coder, beat, "shell", "deno test", {
    outcome: "failed",
    error: { code: "exit_1", message: `One test of ${fix} fails.` },
  });
  await call(coder, beat, "edit_file", `src/${fix.slice(4).replace(" ", "_")}.ts`);
  await call(coder, beat, "shell", "deno test");
  await say(coder, "Fixed. It was off by one, and the tests pass now.");
  await beat();
  await planner.command({
    conductor: "builder",
    command: "build",
    arguments: { version: version(round) },
  });
  await planner.publish("decision.record", {
    decision_id: crypto.randomUUID(),
    statement: `${version(round)} is ready. Production needs a person's approval.`,
  });
}

/** Asks whoever is at the console, and acts on the answer. */
export async function deploy({ planner }: Cast, round: number, beat: Beat): Promise<void> {
  const command = `./deploy --to production --version ${version(round)}`;
  const { allowed, resolution } = await planner
    .askPermission({ tool_name: "shell", arguments: command, risk: "high" }, PATIENCE);
  if (allowed) await call(planner, beat, "shell", command);
  await say(planner, allowed ? `${version(round)} is live.` : `Not deploying: ${resolution}.`);
}

export async function checkHealth({ watcher }: Cast, beat: Beat): Promise<void> {
  await call(watcher, beat, "http_get", "status.example.com/health");
}

export async function askAboutTraffic({ watcher }: Cast): Promise<void> {
  const { answer } = await watcher.askQuestion({
    question: "One region is answering slowly. Where should its traffic go?",
    options: ["eu-west", "us-east", "Leave it"],
  }, PATIENCE);
  await say(watcher, answer ? `Noted: ${answer.slice(0, 200)}` : "Nobody answered, so it stays.");
}

/** Serves the `builds` consumer until the client closes. */
export function build({ builder }: Cast, beat: Beat): Promise<void> {
  return builder.consumer("builds").work(async ({ envelope }) => {
    if (!hasType(envelope, "command.requested")) return;
    const { command_id } = envelope.payload;
    const links = { correlation_id: envelope.correlation_id, causation_id: envelope.event_id };
    await builder.publish("command.result", { command_id, status: "accepted" }, links);
    await beat(2);
    await builder.publish("command.result", { command_id, status: "completed" }, links);
  });
}

async function call(
  agent: Client,
  beat: Beat,
  tool_name: string,
  reference: string,
  result: Omit<ToolResultPayload, "call_id"> = { outcome: "succeeded" },
): Promise<void> {
  const [call_id, agent_id] = [crypto.randomUUID(), agent.defaults.source_agent_id!];
  const target = { kind: "resource", reference } as const;
  const began = Date.now();
  await agent.publish("tool.call", { call_id, agent_id, tool_name, target });
  await beat();
  await agent.publish("tool.result", { call_id, duration_ms: Date.now() - began, ...result });
}

async function refused(attempt: Promise<unknown>): Promise<void> {
  const outcome = await attempt.catch((error) => error);
  if (!(outcome instanceof Refusal)) throw new Error("The broker should have refused the scraper.");
}

function version(round: number): string {
  return `v1.${round + 4}.0`;
}
