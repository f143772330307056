/** Runs the broker as a process: from flags to a listening socket, and from a signal to a clean exit. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { GivenRoot } from "../actors/conductor/trust.ts";
import { Service } from "../http/service.ts";
import { Registry } from "../protocol/envelope/registry.ts";
import { collectRegistrySource } from "../protocol/envelope/source.ts";
import { generateCredential } from "../protocol/keys/credential.ts";
import type { Database } from "../store/database.ts";
import { listTenants } from "../store/head.ts";
import { openStore } from "../store/open.ts";
import { readCredential, writeCredential } from "./credential_file.ts";
import { interruption } from "./interrupt.ts";
import { UsageError } from "./options.ts";
import { print } from "./output.ts";
import type { ServeOptions } from "./serve.ts";

/** Platforms kill a process five seconds after asking it to stop. Whatever was acknowledged is on disk. */
const EXIT_WITHIN_MS = 4500;

export async function runServer(options: ServeOptions): Promise<never> {
  using interrupt = interruption();
  const stopRequested = once(interrupt.signal, "abort");
  const registry = options.registry === undefined
    ? undefined
    : await loadRegistry(options.registry);
  const follow = await leaderToFollow(options);
  const database = await openStore(options);
  const firstRoot = await rootForFirstStart(database, options);
  const roots = firstRoot ? [firstRoot] : options.root;
  const service = await Service.open(database, {
    ...options,
    registry,
    roots,
    follow,
    retentionMs: options.retention,
  });

  const url = listen(service, options);
  print(`Countersign is listening on ${url}`);
  if (firstRoot) print(welcome(url, options.data));

  await stopRequested;
  setTimeout(() => Deno.exit(0), EXIT_WITHIN_MS);
  await service.close();
  Deno.exit(0);
}

async function loadRegistry(path: string): Promise<Registry> {
  const file = basename(path);
  const source = await collectRegistrySource(
    (name) => Deno.readTextFile(join(dirname(path), name)),
    { file },
  );
  return new Registry(source, { file }).check();
}

async function leaderToFollow({ follow: url, key }: ServeOptions) {
  if (url === undefined) return undefined;
  if (key === undefined) throw new UsageError("--follow needs --key FILE, to show to the leader.");
  return { url, credential: await readCredential(key) };
}

/** An empty store that is told to trust no one gets a tenant, so that it is of use at once. */
async function rootForFirstStart(
  database: Database,
  options: ServeOptions,
): Promise<GivenRoot | undefined> {
  if (
    options.root || options.operator || options.follow || options.store ||
    (await listTenants(database)).length > 0
  ) {
    return undefined;
  }
  const path = join(options.data, "root.jwk");
  // The file is there already if an earlier first start was cut short.
  const credential = existsSync(path)
    ? await readCredential(path)
    : await writeCredential(path, () => generateCredential("default"));
  return { tenant: credential.tenant_id, publicKey: credential.x };
}

function listen(service: Service, { host, port }: ServeOptions): string {
  try {
    return service.listen({ hostname: host, port });
  } catch (cause) {
    const why = cause instanceof Deno.errors.AddrInUse
      ? "it is in use; choose another --port"
      : (cause as Error).message;
    throw new Error(`Cannot listen on ${host} port ${port}: ${why}.`, { cause });
  }
}

function welcome(url: string, data: string): string[] {
  const flags = (url === "http://127.0.0.1:8000" ? "" : ` --url ${url}`) +
    (data === "./countersign-data" ? "" : ` --data ${JSON.stringify(data)}`);
  return [
    `Created the tenant "default". Its root credential is ${join(data, "root.jwk")}; keep it safe.`,
    "In another terminal, try:",
    `  deno run -A main.ts publish${flags} --text "hello"`,
    `  deno run -A main.ts tail${flags}`,
  ];
}
