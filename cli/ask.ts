import { type Command, Option } from "commander";
import type { JsonObject } from "../protocol/json.ts";
import {
  agentOption,
  clientCommand,
  duration,
  examples,
  jsonObject,
  threadOption,
  UsageError,
  workspaceOption,
  type WorkspaceOptions,
} from "./options.ts";
import { note, report } from "./output.ts";

interface AskOptions extends WorkspaceOptions {
  thread: string;
  agent: string;
  timeout?: number;
  risk?: "low" | "medium" | "high";
  input?: JsonObject;
  question?: string;
  option?: string[];
  verify?: boolean;
}

/** `countersign ask` */
export function askCommand(): Command {
  return clientCommand("ask")
    .summary("ask for permission, or ask a question, and wait")
    .description(
      "Ask for permission to use a tool, and exit 0 only if it is allowed. " +
        "With --question, print the answer, and exit 0 if one came.",
    )
    .argument("[tool]", "the tool's name")
    .argument("[arguments]", "what it would be run with, for the approver to read")
    .addOption(
      new Option("--risk <level>", "how much is at stake").choices(["low", "medium", "high"]),
    )
    .option("--input <json>", "the tool's whole input", jsonObject)
    .addOption(new Option("--question <text>", "ask this instead").conflicts(["risk", "input"]))
    .option(
      "--option <text>",
      "an answer to offer; repeatable",
      (text, earlier: string[] = []) => [...earlier, text],
    )
    .option("--timeout <duration>", "how long to wait (default: 5m)", duration)
    .option("--verify", "check the reply's signature back to this key's root")
    .addOption(workspaceOption())
    .addOption(threadOption("the thread").default("main"))
    .addOption(agentOption("the agent that asks").default("cli"))
    .addHelpText(
      "after",
      examples(
        'countersign ask bash "rm -rf build" --risk high && rm -rf build',
        'countersign ask --question "Which region?" --option eu --option us',
      ),
    )
    .action(ask);
}

async function ask(
  tool: string | undefined,
  detail: string | undefined,
  options: AskOptions,
): Promise<void> {
  const { question, workspace, thread } = options;
  if ((tool === undefined) === (question === undefined)) {
    throw new UsageError("Name a tool to ask permission for, or give --question.");
  }
  if (tool !== undefined && options.option) throw new UsageError("--option goes with --question.");
  const { v7: uuidv7 } = await import("uuid");
  const { openClient } = await import("./connect.ts");
  const client = await openClient(options);
  const interaction_id = uuidv7();
  const awaiting = {
    timeoutMs: options.timeout,
    verify: options.verify,
    fields: { thread_id: thread, source_agent_id: options.agent },
  };
  const reply = question === undefined ? "--allow (or --deny)" : "--text ANSWER";
  note(`To reply: countersign answer ${interaction_id} -w ${workspace} -t ${thread} ${reply}`);

  if (question !== undefined) {
    const asking = { interaction_id, question, options: options.option };
    const outcome = await client.askQuestion(asking, awaiting);
    if (outcome.resolution !== "answered") {
      Deno.exitCode = 1;
      note("No answer came in time.");
    }
    return report(options, outcome, outcome.answer ?? []);
  }
  const verdict = await client.askPermission({
    interaction_id,
    tool_name: tool!,
    arguments: detail,
    tool_input: options.input,
    risk: options.risk,
  }, awaiting);
  Deno.exitCode = verdict.allowed ? 0 : 1;
  report(options, verdict, [verdict.resolution, verdict.reason].filter(Boolean).join(": "));
}
