import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { Refusal } from "../protocol/errors.ts";
import { answerCommand } from "./answer.ts";
import { askCommand } from "./ask.ts";
import { consoleCommand } from "./console.ts";
import { consumeCommand } from "./consume.ts";
import { delegateCommand } from "./delegate.ts";
import { demoCommand } from "./demo.ts";
import { keygenCommand } from "./keygen.ts";
import { keysCommand } from "./keys.ts";
import { LOG_COMMANDS } from "./log/mod.ts";
import { examples, UsageError } from "./options.ts";
import { jsonLine, note, write } from "./output.ts";
import { publishCommand } from "./publish.ts";
import { revokeCommand } from "./revoke.ts";
import { serveCommand } from "./serve.ts";
import { statusCommand } from "./status.ts";
import { tailCommand } from "./tail.ts";
import { tenantCommand } from "./tenant.ts";
import { tokenCommand } from "./token.ts";
import { topicCommand } from "./topic.ts";

/** Every command, under its heading in the help. Each loads its heavy modules only when it runs. */
const COMMANDS: Record<string, (() => Command)[]> = {
  "The broker:": [serveCommand, statusCommand, consoleCommand, demoCommand],
  "Events:": [publishCommand, tailCommand, consumeCommand, askCommand, answerCommand],
  "Encrypted topics:": [topicCommand],
  "Backup and proof:": LOG_COMMANDS,
  "Keys:": [
    keygenCommand,
    tenantCommand,
    delegateCommand,
    revokeCommand,
    keysCommand,
    tokenCommand,
  ],
};

/** Runs a command line. Returns 0, 1 for a refusal or failure, or 2 for bad usage. */
export async function run(args: string[]): Promise<number> {
  // Were `serve` Commander's default, a misspelt command would be taken for its argument.
  const serves = args.length === 0 || /^--(?!(help|version)$)/.test(args[0]);
  try {
    await program().parseAsync(serves ? ["serve", ...args] : args, { from: "user" });
    return Deno.exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (error instanceof Refusal && args.includes("--json")) console.error("%s", jsonLine(error));
    else explain(error);
    return error instanceof UsageError ? 2 : 1;
  }
}

function program(): Command {
  const program = new Command("countersign")
    .description(
      "An event broker that checks who signed each event, and whether they may say it.\n" +
        "With no command, it serves. `countersign` stands for `deno run -A main.ts`.",
    )
    .version(manifest.version)
    .enablePositionalOptions()
    .addHelpText(
      "after",
      examples(
        "countersign",
        'countersign publish --text "hello"',
        "countersign tail --follow",
        "countersign delegate --help",
      ),
    );
  for (const [heading, commands] of Object.entries(COMMANDS)) {
    for (const command of commands) program.addCommand(command().helpGroup(heading));
  }
  configure(program);
  return program.helpCommand(true);
}

/** Commander is to throw instead of exiting, and to treat a closed pipe as other output does. */
function configure(command: Command): void {
  const writeOut = (text: string) => write(new TextEncoder().encode(text));
  command.exitOverride().configureOutput({ writeOut }).commands.forEach(configure);
}

function explain(error: unknown): void {
  if (error instanceof SuppressedError) return [error.suppressed, error.error].forEach(explain);
  const code = error instanceof Refusal ? ` [${error.code}]` : "";
  note(`error: ${error instanceof Error ? error.message : error}${code}`);
}
