import type { Command } from "commander";
import { LIMITS } from "../protocol/limits.ts";
import { clientCommand, type ClientOptions, duration, examples, UsageError } from "./options.ts";
import { report } from "./output.ts";

/** `countersign token` */
export function tokenCommand(): Command {
  return clientCommand("token")
    .summary("print a bearer token, for curl and other HTTP clients")
    .description("Print a bearer token with all of the key's rights. No broker is asked.")
    .option("--ttl <duration>", "how long it lasts (default: 1h; at most 24h)", duration)
    .option("--tenant <id>", "for an operator: the tenant to address, or * for all")
    .addHelpText(
      "after",
      examples(
        'curl -H "Authorization: Bearer $(countersign token)" \\',
        "  http://127.0.0.1:8000/v1/tenants/default/workspaces/default/events",
      ),
    )
    .action(async (options: ClientOptions & { ttl?: number; tenant?: string }) => {
      const { ttl: ttlMs, tenant } = options;
      if (ttlMs && (ttlMs < 1000 || ttlMs > LIMITS.tokenLifetimeMs)) {
        throw new UsageError("--ttl must be between 1s and 24h.");
      }
      const { Signer } = await import("../protocol/keys/signer.ts");
      const { readToken } = await import("../protocol/keys/token.ts");
      const { findCredential } = await import("./connect.ts");
      const signer = await Signer.from(await findCredential(options));
      const token = await signer.token({ ttlMs, tenant });
      report(options, { token, expires_at: new Date(readToken(token).expiresAt) }, token);
    });
}
