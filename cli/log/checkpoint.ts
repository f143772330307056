import type { Command } from "commander";
import { clientCommand, type ClientOptions, examples } from "../options.ts";
import { jsonLine, print } from "../output.ts";

/** `countersign checkpoint` */
export function checkpointCommand(): Command {
  return clientCommand("checkpoint")
    .description("print the broker's signed word on where the log stands, to keep elsewhere")
    .addHelpText("after", examples("countersign checkpoint > monday.json"))
    .action(async (options: ClientOptions) => {
      const connection = await (await import("../connect.ts")).connect(options);
      print(jsonLine(await connection.json("GET", "checkpoint")));
    });
}
