import { Command, Option } from "commander";
import { clientCommand, count, examples, workspaceOption } from "./options.ts";

const actions = () => import("./topic_actions.ts");

/** `countersign topic` */
export function topicCommand(): Command {
  return new Command("topic")
    .summary("write and read end-to-end encrypted topics")
    .description("Write and read end-to-end encrypted topics. The broker never sees their content.")
    .addHelpText(
      "after",
      examples(
        "export COUNTERSIGN_SECRET=$(countersign topic create)",
        "countersign topic put notes.md",
        "countersign topic get > notes.md",
        "countersign topic watch",
      ),
    )
    .addCommand(
      clientCommand("create")
        .addOption(workspaceOption())
        .summary("print the secret of a new topic")
        .description(
          "Print the read-write secret of a new topic, and its read-only secret on standard error. " +
            "No broker is asked: a topic exists from its first commit.",
        )
        .action(async (options) => (await actions()).create(options)),
    )
    .addCommand(
      opening("put")
        .description("commit a file, or standard input, and print the commit's id")
        .argument("[file]", "a file of any size, or - for standard input")
        .option("--text <text>", "commit this text instead")
        .option("--snapshot", "let it replace every commit so far")
        .action(async (file, options) => (await actions()).put(file, options)),
    )
    .addCommand(
      opening("get")
        .description("write the latest commit's content to standard output")
        .option("--commit <id>", "that commit's instead")
        .action(async (options) => (await actions()).get(options)),
    )
    .addCommand(
      opening("log")
        .description("list the commits, parents first")
        .option("-n, --last <count>", "only the latest", count)
        .action(async (options) => (await actions()).log(options)),
    )
    .addCommand(
      opening("watch")
        .description("list the commits, and then each new one until interrupted")
        .action(async (options) => (await actions()).watch(options)),
    );
}

function opening(name: string): Command {
  return clientCommand(name)
    .addOption(
      new Option("--secret <secret>", "the topic's; the variable keeps it out of process lists")
        .env("COUNTERSIGN_SECRET").makeOptionMandatory(),
    )
    .addOption(workspaceOption())
    .option("--cache <file>", "keep the encrypted commits here, so that only new ones are fetched");
}
