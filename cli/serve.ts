import { Command, InvalidArgumentError, Option } from "commander";
import type { GivenRoot } from "../actors/conductor/trust.ts";
import { TRUST_DOMAINS } from "../protocol/envelope/generated/tables.ts";
import { isKeyText } from "../protocol/keys/key_id.ts";
import { type NatsFlags, natsOptions } from "./nats_options.ts";
import { type OperationsFlags, operationsOptions, port } from "./operations_options.ts";
import { count, duration, examples, identifier, list } from "./options.ts";

/** The flags of `serve`. */
export interface ServeOptions extends NatsFlags, OperationsFlags {
  data: string;
  host: string;
  port: number;
  root?: GivenRoot[];
  operator?: string;
  registry?: string;
  follow?: string;
  key?: string;
  minFollowers: number;
  store?: string;
  retention?: number;
  cors?: string[];
}

export function serveCommand(): Command {
  const command = new Command("serve").description("run the broker (the default command)");
  const options = [
    new Option("--data <dir>", "the folder of the store").default("./countersign-data"),
    new Option("--host <address>", "the address to listen on").default("127.0.0.1"),
    new Option("--port <port>", "the port to listen on; 0 picks a free one").default(8000)
      .argParser(port),
    new Option("--root <tenant[:domain]=key>", "trust a public key as a root; repeatable")
      .argParser(list(givenRoot)),
    new Option("--operator <key>", "a public key that may create tenants and replicate them")
      .argParser(publicKey),
    new Option("--registry <file>", "a registry.yaml to use instead of the built-in one"),
    new Option("--follow <url>", "be a read-only follower of this broker"),
    new Option("--key <file>", "with --follow: a credential with log.replicate, or the operator's"),
    new Option(
      "--store <url>",
      "keep the logs in Postgres: postgres://user:password@host/database",
    ),
    new Option(
      "--retention <duration>",
      "remove what is older than this, such as 90d (default: keep all)",
    ).argParser(duration),
    new Option("--min-followers <n>", "acknowledge only what this many followers have stored")
      .default(0).argParser(count),
    new Option("--cors <origin>", "let pages of this origin call the broker; repeatable").argParser(
      list(String),
    ),
    ...operationsOptions(),
    ...natsOptions(),
  ];
  for (const option of options) {
    command.addOption(
      option.env(`COUNTERSIGN_${option.name().toUpperCase().replaceAll("-", "_")}`),
    );
  }
  return command
    .addHelpText(
      "after",
      examples(
        "# A first start makes the tenant `default`, and saves its root as root.jwk in the folder.",
        "countersign serve",
        "countersign serve --data /var/lib/countersign --host 0.0.0.0 --root acme=PUBLIC_KEY",
      ),
    )
    .action(async (options: ServeOptions) =>
      await (await import("./server.ts")).runServer(options)
    );
}

/** Parses `TENANT[:DOMAIN]=PUBLIC_KEY`. */
export function givenRoot(text: string): GivenRoot {
  const [, tenant, domain = "tenant", key] = /^([^:=]+)(?::([^=]+))?=(.*)$/.exec(text) ?? [];
  if (!tenant) throw new InvalidArgumentError("Use TENANT=PUBLIC_KEY or TENANT:DOMAIN=PUBLIC_KEY.");
  const trustDomain = TRUST_DOMAINS.find((known) => known === domain);
  if (!trustDomain) throw new InvalidArgumentError(`The domain is ${TRUST_DOMAINS.join(" or ")}.`);
  return { tenant: identifier(tenant), trustDomain, publicKey: publicKey(key) };
}

/** Parses a public key. */
export function publicKey(text: string): string {
  if (isKeyText(text)) return text;
  throw new InvalidArgumentError(
    "A public key is 43 characters of base64url, as `keygen` prints it.",
  );
}
