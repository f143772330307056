import { type Command, InvalidArgumentError } from "commander";
import { LIMITS } from "../protocol/limits.ts";
import { consoleLink } from "./console_link.ts";
import {
  clientCommand,
  type ClientOptions,
  duration,
  examples,
  workspaceOption,
} from "./options.ts";
import { report } from "./output.ts";

/** A working day. */
const DEFAULT_TTL_MS = 8 * 60 * 60_000;

/** `countersign console` */
export function consoleCommand(): Command {
  return clientCommand("console")
    .summary("print a link that signs in to the web console")
    .description(
      "Print a link that signs in to the web console. It holds a bearer token with all of the " +
        "key's rights, so treat it as a password. No broker is asked.",
    )
    .option("--ttl <duration>", "how long the link lasts (default: 8h; at most 24h)", lifetime)
    .addOption(workspaceOption().default(undefined))
    .addHelpText(
      "after",
      examples("countersign console", "countersign console --key viewer.jwk --ttl 30m -w ops"),
    )
    .action(async (options: ClientOptions & { ttl?: number; workspace?: string }) => {
      const { connect } = await import("./connect.ts");
      const connection = await connect(options);
      const signer = await connection.signer();
      const token = await signer.token({ ttlMs: options.ttl ?? DEFAULT_TTL_MS });
      const url = consoleLink(connection.urls[0], token, signer, options.workspace);
      report(options, { url }, url);
    });
}

function lifetime(text: string): number {
  const ms = duration(text);
  if (ms >= 1000 && ms <= LIMITS.tokenLifetimeMs) return ms;
  throw new InvalidArgumentError("Use a duration between 1s and 24h.");
}
