import { join } from "node:path";
import { type Command, Option } from "commander";
import type { Connection } from "../client/connection.ts";
import type { Grant } from "../client/keys.ts";
import { CAPABILITIES } from "../protocol/envelope/generated/tables.ts";
import { workspacePrefix } from "../protocol/envelope/subject.ts";
import { quote } from "../protocol/json.ts";
import { BROKER_CAPABILITIES } from "../protocol/keys/authority.ts";
import type { Enrolment } from "../protocol/keys/credential.ts";
import { LIMITS } from "../protocol/limits.ts";
import { interruption } from "./interrupt.ts";
import {
  clientCommand,
  type ClientOptions,
  duration,
  examples,
  identifier,
  list,
  size,
  UsageError,
} from "./options.ts";
import { jsonLine, note, print, report } from "./output.ts";
import { publicKeyOption } from "./tenant.ts";

interface DelegateOptions extends ClientOptions {
  can: string[];
  ttl?: number;
  workspace?: string[];
  thread?: string[];
  subject?: string[];
  topic?: string[];
  agent?: string[];
  conductor?: string[];
  maxBytes?: number;
  id?: string;
  publicKey?: string;
  out?: string;
  exec?: string;
}

const BUILT_IN: string[] = [...CAPABILITIES, ...BROKER_CAPABILITIES].sort();

/** `countersign delegate` */
export function delegateCommand(): Command {
  const ids = list(identifier);
  return clientCommand("delegate")
    .summary("give some of your rights to a new key")
    .description("Give some of your rights to a new key. A limit that you leave out is your own.")
    .requiredOption("--can <capabilities>", `any of ${BUILT_IN.join(", ")}`, list(String))
    .option("--ttl <duration>", "how long it lasts (default: 30d, or 24h with --exec)", duration)
    .option("--id <id>", "a name for the delegation (default: a UUID)", identifier)
    .option("-o, --out <file>", "save the credential there, instead of printing it")
    .addOption(publicKeyOption())
    .addOption(
      new Option("--exec <command>", "run this with the key, and revoke the key when it ends")
        .conflicts(["out", "publicKey"]),
    )
    .optionsGroup("Limits (lists take commas, or the flag again):")
    .option("-w, --workspace <ids>", "only these workspaces", ids)
    .option("--thread <ids>", "only these threads", ids)
    .option("--subject <patterns>", "only these subjects, beside those of --thread", list(String))
    .option("--topic <ids>", "only these topics", list(String))
    .option("--agent <ids>", "speak only as these agents", ids)
    .option("--conductor <ids>", "may speak as these conductors (default: none)", ids)
    .option("--max-bytes <size>", "store at most this much, such as 500MB", size)
    .addHelpText(
      "after",
      examples(
        "countersign delegate --can thread.write,event.read --thread main --ttl 8h -o agent.jwk",
        "countersign delegate --can topic.read,topic.write --max-bytes 1GB -o alice.jwk",
        "countersign delegate --can interaction.request,event.read --exec 'python agent.py'",
      ),
    )
    .action(run);
}

async function run(options: DelegateOptions): Promise<void> {
  const { delegate } = await import("../client/keys.ts");
  const { connect } = await import("./connect.ts");
  const { writeCredential } = await import("./credential_file.ts");
  const connection = await connect(options);
  await checkCapabilities(options.can, connection);
  const grant = grantOf(options, await connection.tenant());
  if (options.exec !== undefined) return await lend(connection, grant, options.exec, options);
  const enrol = (): Promise<Enrolment> => delegate(connection, grant);
  if (!options.out) return print(jsonLine(await enrol()));
  const { delegation_chain: [id], expires_at } = await writeCredential(options.out, enrol);
  report(options, { file: options.out, delegation_id: id, expires_at }, [
    `Saved ${options.out}, good until ${expires_at}`,
    `To end it sooner: countersign revoke ${id}`,
  ]);
}

/** A broker takes any name from a root, so a misspelt one would only show when it was needed. */
async function checkCapabilities(names: string[], connection: Connection): Promise<void> {
  const others = names.filter((name) => !BUILT_IN.includes(name));
  if (others.length === 0) return;
  const { events } = await connection.json<{ events: { capabilities: string[] }[] }>(
    "GET",
    "/v1/registry",
    { anonymous: true },
  );
  const known = new Set([...events.flatMap((event) => event.capabilities), ...BROKER_CAPABILITIES]);
  const unknown = others.find((name) => !known.has(name));
  if (unknown === undefined) return;
  const choices = [...known].sort().join(", ");
  throw new UsageError(`There is no capability ${quote(unknown)}; choose from ${choices}.`);
}

function grantOf(options: DelegateOptions, tenant: string): Grant & { publicKey?: string } {
  const threads = options.thread?.flatMap((thread) =>
    (options.workspace ?? ["*"])
      .map((workspace) => `${workspacePrefix(tenant, workspace)}.thread.${thread}.>`)
  );
  return {
    id: options.id,
    publicKey: options.publicKey,
    capabilities: options.can,
    ttlMs: options.ttl ?? (options.exec === undefined ? undefined : LIMITS.tokenLifetimeMs),
    workspaces: options.workspace,
    subjects: threads ? [...threads, ...options.subject ?? []] : options.subject,
    topics: options.topic,
    agents: options.agent,
    conductors: options.conductor,
    maxBytes: options.maxBytes,
  };
}

/** Runs a program with a key of its own, which ends when the program does. */
async function lend(
  connection: Connection,
  grant: Grant,
  command: string,
  options: DelegateOptions,
): Promise<void> {
  const { delegate, revoke } = await import("../client/keys.ts");
  const { Signer } = await import("../protocol/keys/signer.ts");
  const { writeCredential } = await import("./credential_file.ts");
  const { urlVariable } = await import("./connect.ts");
  const { runShell } = await import("./shell.ts");
  using interrupted = interruption();
  await using cleanup = new AsyncDisposableStack();
  const folder = await Deno.makeTempDir({ prefix: "countersign-" });
  cleanup.defer(() => Deno.remove(folder, { recursive: true }));
  const path = join(folder, "key.jwk");
  const credential = await writeCredential(path, () => delegate(connection, grant));
  const [delegationId] = credential.delegation_chain;
  cleanup.defer(async () => {
    await revoke(connection, { delegationId, reason: "Its program ended." }).catch((error) => {
      note(`The key is still valid. Run: countersign revoke ${delegationId}`);
      throw error;
    });
  });
  const env: Record<string, string> = {
    COUNTERSIGN_KEY: path,
    ...urlVariable(connection),
    COUNTERSIGN_TENANT: credential.tenant_id,
    // Short of the limit, in case the broker's clock is behind.
    COUNTERSIGN_TOKEN: await (await Signer.from(credential))
      .token({ ttlMs: LIMITS.tokenLifetimeMs - LIMITS.clockSkewMs }),
  };
  for (const limit of ["workspace", "thread", "agent"] as const) {
    if (options[limit]?.length === 1) env[`COUNTERSIGN_${limit.toUpperCase()}`] = options[limit][0];
  }
  Deno.exitCode = await runShell(command, { env, signal: interrupted.signal });
}
