/** Runs the broker as a process: from flags to a listening socket, and from a signal to a clean exit. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { GivenRoot } from "../actors/conductor/trust.ts";
import type { Handler } from "../http/app.ts";
import { type ListenOptions, Service } from "../http/service.ts";
import { Registry } from "../protocol/envelope/registry.ts";
import { collectRegistrySource } from "../protocol/envelope/source.ts";
import { generateCredential } from "../protocol/keys/credential.ts";
import type { Database } from "../store/database.ts";
import { keepTidy } from "../store/garbage.ts";
import { listTenants } from "../store/head.ts";
import { openStore } from "../store/open.ts";
import { readCredential, writeCredential } from "./credential_file.ts";
import { forPlatform } from "./deploy.ts";
import { interruption } from "./interrupt.ts";
import { createLogger } from "./logger.ts";
import { natsSettings } from "./nats_options.ts";
import { UsageError } from "./options.ts";
import { print } from "./output.ts";
import type { ServeOptions } from "./serve.ts";
import { loadTls } from "./tls.ts";

/** Platforms kill a process five seconds after asking it to stop. Whatever was acknowledged is on disk. */
const EXIT_WITHIN_MS = 4500;

export async function runServer(flags: ServeOptions): Promise<never> {
  const options = forPlatform(flags);
  using interrupt = interruption();
  const stopRequested = once(interrupt.signal, "abort");
  const registry = options.registry === undefined
    ? undefined
    : await loadRegistry(options.registry);
  const log = createLogger({ level: options.logLevel, format: options.logFormat });
  const tls = await loadTls(options);
  const follow = await leaderToFollow(options);
  const nats = await natsSettings(options);
  const database = await openStore(options);
  const firstRoot = await rootForFirstStart(database, options);
  const roots = firstRoot ? [firstRoot] : options.root;
  const service = await Service.open(database, {
    ...options,
    registry,
    roots,
    follow,
    nats,
    retentionMs: options.retention,
    log,
    metrics: options.metricsPort !== undefined,
  });

  if (options.store && !toldWhomToTrust(options) && (await listTenants(database)).length === 0) {
    log.warn(
      "The store has no tenants. Make a key with `keygen`, and give its public half as " +
        "--root TENANT=KEY or COUNTERSIGN_ROOT.",
    );
  }

  keepTidy();
  const url = listen(service, { hostname: options.host, port: options.port, tls }, "--port");
  const metricsAt = { hostname: options.metricsHost, port: options.metricsPort };
  const metricsUrl = service.metrics &&
    listen(service, metricsAt, "--metrics-port", service.metrics);
  print(`Countersign is listening on ${url}`);
  if (metricsUrl) print(`Metrics are at ${metricsUrl}/metrics`);
  if (firstRoot) print(welcome(url, options.data));

  await stopRequested;
  log.info("Stopping", { signal: interrupt.signal.reason });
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

function toldWhomToTrust({ root, operator, follow }: ServeOptions): boolean {
  return Boolean(root ?? operator ?? follow);
}

/** An empty store that is told to trust no one gets a tenant, so that it is of use at once. */
async function rootForFirstStart(
  database: Database,
  options: ServeOptions,
): Promise<GivenRoot | undefined> {
  if (
    toldWhomToTrust(options) || options.store ||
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

function listen(service: Service, at: ListenOptions, flag: string, handler?: Handler): string {
  try {
    return service.listen(at, handler);
  } catch (cause) {
    const why = cause instanceof Deno.errors.AddrInUse
      ? `it is in use; choose another ${flag}`
      : (cause as Error).message;
    throw new Error(`Cannot listen on ${at.hostname} port ${at.port}: ${why}.`, { cause });
  }
}

function welcome(url: string, data: string): string[] {
  const flags = (url === "http://127.0.0.1:8000" ? "" : ` --url ${url}`) +
    (data === "./countersign-data" ? "" : ` --data ${JSON.stringify(data)}`);
  return [
    `Created the tenant "default". Its root credential is ${join(data, "root.jwk")}; keep it safe.`,
    "In another terminal, try:",
    `  ${invocation()} publish${flags} --text "hello"`,
    `  ${invocation()} tail${flags}`,
    `  ${invocation()} console${flags}`,
  ];
}

/** What to type to run this program again from this folder. */
function invocation(): string {
  const { mainModule, build } = Deno;
  if (!build.standalone && /^file:.*\.ts$/.test(mainModule)) {
    const path = relative(".", fileURLToPath(mainModule));
    return `deno run -A ${/^[\w./-]+$/.test(path) ? path : JSON.stringify(path)}`;
  }
  return Deno.env.get("npm_command") === "exec" ? "npx countersign" : "countersign";
}
