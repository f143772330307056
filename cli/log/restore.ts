import { Command, Option } from "commander";
import { examples } from "../options.ts";
import { report } from "../output.ts";
import { operatorOption, rootOption, storeOption, type TrustOptions } from "./options.ts";

interface RestoreOptions extends TrustOptions {
  data: string;
  store?: string;
  json?: boolean;
}

/** `countersign restore` */
export function restoreCommand(): Command {
  return new Command("restore")
    .description("check exports and load them into a store that is empty, or that they continue")
    .argument("<file...>", "a whole export, then any later ones in order")
    .addOption(
      new Option("--data <dir>", "the folder of the store")
        .env("COUNTERSIGN_DATA").default("./countersign-data"),
    )
    .addOption(storeOption())
    .addOption(rootOption())
    .addOption(operatorOption())
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples(
        "countersign restore full.log since.log --data ./restored --root acme=PUBLIC_KEY",
        "# With no --root, it takes the roots that the export names, and prints them.",
        "countersign restore full.log --data ./restored",
      ),
    )
    .action(runRestore);
}

async function runRestore(files: string[], options: RestoreOptions): Promise<void> {
  const { Broker } = await import("../../actors/broker.ts");
  const { openStore } = await import("../../store/open.ts");
  const { grants } = await import("../../store/tables.ts");
  const { View } = await import("../../store/view.ts");
  const { describe, load } = await import("./load.ts");
  const { fromFile } = await import("./sources.ts");
  const { root: roots, operator } = options;
  // A mistyped name must not leave an empty store behind.
  for (const file of files) for await (const _ of fromFile(file)) break;

  await using broker = await Broker.open(await openStore(options), {
    roots,
    operator,
    passive: true,
  });
  broker.trust.anyRoot = !roots;
  const inputs = files.map((name) => ({ name, chunks: fromFile(name) }));
  for (const outcome of await load(broker, inputs, "Restoring")) {
    const { tenant_id } = outcome;
    const found = await new View(broker.database, tenant_id).rows(grants)
      .select(`AND issuers = '[]' ORDER BY "offset"`, []);
    const keys = found.map(({ statement: { trust_domain, public_key } }) => (
      { trust_domain, public_key }
    ));
    report(options, { ...outcome, roots: keys }, [
      `Restored ${tenant_id} up to offset ${outcome.offset}.`,
      ...describe(outcome),
      ...roots ? [] : ["No --root was given, so compare the log's roots with your own:"],
      ...roots ? [] : keys.map((key) => `  ${tenant_id}:${key.trust_domain}=${key.public_key}`),
    ]);
  }
}
