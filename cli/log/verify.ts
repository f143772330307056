import type { Command } from "commander";
import type { Label } from "../../protocol/log/archive.ts";
import { interruption } from "../interrupt.ts";
import { clientCommand, examples, UsageError } from "../options.ts";
import { note, report } from "../output.ts";
import type { Input } from "./load.ts";
import {
  type LogOptions,
  operatorOption,
  rootOption,
  storeOption,
  tenantOption,
  type TrustOptions,
  usesStore,
} from "./options.ts";

interface VerifyOptions extends LogOptions, TrustOptions {
  checkpoint?: string[];
}

/** `countersign verify` */
export function verifyCommand(): Command {
  return clientCommand("verify")
    .description("check a log against root public keys: every hash, signature and delegation")
    .argument("[source...]", "export files in order, a data folder, or a broker's URL")
    .addOption(rootOption())
    .addOption(operatorOption())
    .option(
      "--checkpoint <file>",
      "also prove that the log extends this saved checkpoint; repeatable",
      (file, earlier: string[] = []) => [...earlier, file],
    )
    .addOption(tenantOption("check only this tenant of a broker or a store; repeatable"))
    .addOption(storeOption())
    .addHelpText(
      "after",
      examples(
        "countersign verify full.log --root acme=PUBLIC_KEY --checkpoint monday.json",
        "countersign verify ./countersign-data --root acme=PUBLIC_KEY",
        "# A running broker. With no --root, the root that the credential names is trusted.",
        "countersign verify https://broker.example --key auditor.jwk",
      ),
    )
    .action(runVerify);
}

async function runVerify(sources: string[], given: VerifyOptions, command: Command) {
  const { Broker } = await import("../../actors/broker.ts");
  const { openStore } = await import("../../store/open.ts");
  const { describe, load } = await import("./load.ts");
  const saved = await Promise.all((given.checkpoint ?? []).map(readCheckpoint));
  const { options, kind } = await resolve(sources, given, command);
  await using held = new AsyncDisposableStack();
  const inputs = await inputsOf(kind, sources, options, held);

  // Verdicts depend on all that went before, so the log is replayed into a store and thrown away.
  const data = await Deno.makeTempDir({ prefix: "countersign-verify-" });
  const discard = () => Deno.removeSync(data, { recursive: true });
  held.defer(discard);
  held.use(interruption()).signal.addEventListener("abort", () => {
    discard();
    Deno.exit(1);
  });
  const { root: roots, operator } = options;
  const broker = held.use(
    await Broker.open(await openStore({ data }), { roots, operator, passive: true }),
  );
  for (const outcome of await load(broker, inputs, "Verifying", saved)) {
    const covered = saved.filter(({ tenant_id }) => tenant_id === outcome.tenant_id);
    report(options, outcome, [
      ...describe(outcome),
      covered.length > 0
        ? `It extends what was saved at offset ${covered.map(({ offset }) => offset).join(", ")}.`
        : "With no --checkpoint, a log that was cut short or rewritten whole would pass too.",
    ]);
  }
}

type Kind = "files" | "store" | "broker";

/** Works out what the arguments name, and whom to trust. */
async function resolve(sources: string[], given: VerifyOptions, command: Command) {
  const options = { ...given };
  const [first] = sources;
  let kind: Kind = usesStore(options, command) ? "store" : "broker";
  if (/^https?:\/\//i.test(first ?? "")) [kind, options.url] = ["broker", sources];
  else if (/^postgres(ql)?:\/\//i.test(first ?? "")) [kind, options.store] = ["store", first];
  else if (first !== undefined) {
    const isFolder = await Deno.stat(first).then(({ isDirectory }) => isDirectory, () => false);
    [kind, options.data] = isFolder ? ["store", first] : ["files", options.data];
  }
  if (kind === "store" && sources.length > 1) throw new UsageError("Name one store at a time.");
  if (!options.root && !options.operator && (options.key || kind === "broker")) {
    const { rootOf } = await import("../../actors/follower/mod.ts");
    options.root = rootOf(await (await import("../connect.ts")).findCredential(options));
  }
  if (options.root?.length || options.operator) return { options, kind };
  throw new UsageError("Say whom to trust: --root TENANT=PUBLIC_KEY, or --operator PUBLIC_KEY.");
}

async function inputsOf(
  kind: Kind,
  files: string[],
  options: VerifyOptions,
  held: AsyncDisposableStack,
): Promise<Input[]> {
  const { fromBroker, fromFile, fromStore, openExisting } = await import("./sources.ts");
  if (kind === "files") return files.map((name) => ({ name, chunks: fromFile(name) }));
  if (kind === "broker") {
    const connection = await (await import("../connect.ts")).connect(options);
    const tenants = options.tenant ?? [await connection.tenant()];
    return tenants.map((name) => ({ name, chunks: fromBroker(connection, name) }));
  }
  const database = held.adopt(await openExisting(options), (database) => database.close());
  const all = await (await import("../../store/head.ts")).listTenants(database);
  const rooted = new Set(options.root?.map(({ tenant }) => tenant));
  const tenants = options.tenant ?? [...options.operator ? rooted.union(new Set(all)) : rooted];
  if (tenants.length === 0) throw new Error("The store has no tenants.");
  const others = all.filter((name) => !tenants.includes(name));
  if (others.length > 0) note(`Not checked: ${others.join(", ")}.`);
  return tenants.map((name) => ({ name, chunks: fromStore(database, name) }));
}

async function readCheckpoint(path: string): Promise<Label<"checkpoint">> {
  const { CHECKPOINT } = await import("../../protocol/log/archive.ts");
  const { parseDocument, shaped } = await import("../../protocol/shape.ts");
  const { missingFile } = await import("./sources.ts");
  const bytes = await Deno.readFile(path).catch(missingFile(path));
  try {
    return shaped(CHECKPOINT, parseDocument(bytes));
  } catch (cause) {
    throw new Error(`${path} is not a checkpoint: ${(cause as Error).message}`, { cause });
  }
}
