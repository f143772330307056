import { Command } from "commander";
import { port } from "./operations_options.ts";
import { examples } from "./options.ts";

/** `countersign demo` */
export function demoCommand(): Command {
  return new Command("demo")
    .summary("run a throwaway broker with simulated agents")
    .description(
      "Run a throwaway broker on 127.0.0.1 with simulated agents and an encrypted topic, and " +
        "print a link to its console and some curl lines. Its data is deleted when it stops.",
    )
    .option("--port <port>", "the port to listen on (default: a free one)", port)
    .addHelpText("after", examples("countersign demo"))
    .action(async (options: { port?: number }) =>
      await (await import("./demo/run.ts")).runDemo(options.port ?? 0)
    );
}
