import type { Command } from "commander";
import { clientCommand, count, examples, UsageError } from "../options.ts";
import { formatBytes, report } from "../output.ts";
import { type LogOptions, storeOption, tenantOption, usesStore } from "./options.ts";
import { Progress } from "./progress.ts";

interface ExportOptions extends LogOptions {
  out: string;
  after: number;
}

/** `countersign export` */
export function exportCommand(): Command {
  return clientCommand("export")
    .description("save a tenant's log in a file, from a running broker or from a store")
    .requiredOption("-o, --out <file>", "the file; it is replaced only by a whole export")
    .option("--after <offset>", "only what follows this offset", count, 0)
    .addOption(tenantOption("the tenant (default: the credential's, or the store's only one)"))
    .addOption(storeOption())
    .addHelpText(
      "after",
      examples(
        "countersign export --out full.log",
        "countersign export --after 52000 --out since.log",
        "# From the folder of a broker that is stopped.",
        "countersign export --data /var/lib/countersign --out full.log",
      ),
    )
    .action(runExport);
}

async function runExport(options: ExportOptions, command: Command): Promise<void> {
  const { out, after, tenant: [named, ...others] = [] } = options;
  if (others.length > 0) throw new UsageError("An export holds one tenant; run it once for each.");
  const { fromBroker, fromStore, openExisting } = await import("./sources.ts");
  await using held = new AsyncDisposableStack();
  let chunks: AsyncIterable<Uint8Array>;
  if (usesStore(options, command)) {
    const database = held.adopt(await openExisting(options), (database) => database.close());
    const tenants = await (await import("../../store/head.ts")).listTenants(database);
    if (!named && tenants.length !== 1) {
      throw new UsageError(`Pass --tenant; the store has ${tenants.join(", ") || "none"}.`);
    }
    chunks = fromStore(database, named ?? tenants[0], after);
  } else {
    const connection = await (await import("../connect.ts")).connect(options);
    chunks = fromBroker(connection, named ?? await connection.tenant(), after);
  }

  const { saveFile } = await import("../../store/save_file.ts");
  const summary = { tenant_id: "", after, offset: 0, bytes: 0, file: out };
  await saveFile(out, whole(chunks, summary));
  const { tenant_id, offset, bytes } = summary;
  report(options, summary, [
    `Saved ${tenant_id} up to offset ${offset} in ${out} (${formatBytes(bytes)}).`,
    `For what comes after it, export with --after ${offset}.`,
  ]);
}

/** Passes the bytes on, reading them meanwhile, so that it fails unless they are a whole export. */
async function* whole(
  chunks: AsyncIterable<Uint8Array>,
  summary: { tenant_id: string; offset: number; bytes: number },
): AsyncGenerator<Uint8Array> {
  const { Archive } = await import("../../actors/replay/archive.ts");
  const read: Uint8Array[] = [];
  async function* tapped() {
    for await (const chunk of chunks) {
      read.push(chunk);
      summary.bytes += chunk.length;
      yield chunk;
    }
  }
  await using archive = await Archive.open(tapped());
  const { tenant_id, offset } = archive.checkpoint;
  Object.assign(summary, { tenant_id, offset });
  using progress = new Progress(`Exporting ${tenant_id}`, offset);
  if (await archive.hasSnapshot()) {
    for await (const _ of archive.snapshot()) yield* read.splice(0);
  }
  for await (const batch of archive.batches()) {
    progress.at(batch.sequence_end);
    yield* read.splice(0);
  }
  yield* read;
}
