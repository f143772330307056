import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { integration } from "./permissions.ts";

const DEBIAN = "/usr/lib/postgresql";
/** The user `nobody`. Postgres will not run as root. */
const NOBODY = 65534;
export const PASSWORD = "not-for-the-logs";

/** Where a program is, if it is installed and tests may look. */
function findProgram(name: string): string | undefined {
  const maySearch = (["env", "read"] as const)
    .every((name) => Deno.permissions.querySync({ name }).state === "granted");
  if (!maySearch) return undefined;
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => +b - +a) : [];
  return [
    ...versions.map((version) => join(DEBIAN, version, "bin")),
    ...(Deno.env.get("PATH") ?? "").split(delimiter),
    "/usr/sbin",
  ].map((folder) => join(folder, name)).find(existsSync);
}

/** Declares tests that are reported as ignored where one of these programs is not installed. */
export function needing(...programs: string[]): typeof integration {
  return programs.every(findProgram) ? integration : (name, fn) => Deno.test.ignore(name, fn);
}

export const postgresTest = needing("initdb");
export const poolerTest = needing("initdb", "pgbouncer");

/** Runs statements on a connection of their own, and returns the rows. */
export async function execute(url: string, text: string) {
  const { default: postgres } = await import("postgres");
  await using sql = postgres(url, { max: 1, fetch_types: false, onnotice() {} });
  return [...await sql.unsafe(text)];
}

/** Makes an empty database on the server at this URL, and returns its URL. */
export async function createDatabase(serverUrl: string): Promise<string> {
  const name = `test_${crypto.randomUUID().replaceAll("-", "")}`;
  await execute(serverUrl, `CREATE DATABASE ${name}`);
  return new URL(name, serverUrl).href;
}

export async function dropDatabase(url: string): Promise<void> {
  const name = new URL(url).pathname.slice(1);
  await execute(new URL("postgres", url).href, `DROP DATABASE ${name} WITH (FORCE)`);
}

/** A folder and a loopback port, and a way to run a server in them without being root. */
async function createSite() {
  const folder = await Deno.makeTempDir({ prefix: "countersign-postgres-" });
  const user = Deno.uid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) await Deno.chown(folder, NOBODY, NOBODY);
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = listener.addr;
  const url = `postgres://countersign:${PASSWORD}@127.0.0.1:${port}/postgres`;
  const command = (name: string, args: string[], options: Deno.CommandOptions = {}) =>
    new Deno.Command(findProgram(name) ?? name, { args, cwd: folder, ...user, ...options });

  async function serve(name: string, args: string[]) {
    const child = command(name, args, { stdout: "null", stderr: "piped" }).spawn();
    const log = new Response(child.stderr).text();
    let exited = false;
    child.status.then(() => exited = true);
    while (!await execute(url, "SELECT 1").catch(() => false)) {
      if (exited) throw new Error(`${name} did not start: ${await log}`);
      await sleep(25);
    }
    return async (signal: Deno.Signal) => {
      if (!exited) child.kill(signal);
      await child.status;
    };
  }
  return { folder, port, url, command, serve };
}

/** A real server on a loopback port and a fresh folder. `settings` are as in postgresql.conf. */
export async function startPostgres(settings: Record<string, string | number> = {}) {
  const { folder, port, url, command, serve } = await createSite();
  await Deno.writeTextFile(join(folder, "password"), PASSWORD);
  const made = await command("initdb", [
    ...["-D", "data", "-U", "countersign", "--pwfile=password", "--auth=scram-sha-256"],
    ...["--encoding=UTF8", "--no-locale", "--no-sync"],
  ]).output();
  if (!made.success) throw new Error(new TextDecoder().decode(made.stderr));

  const flags = Object
    .entries({ port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...settings })
    .map(([name, value]) => `--${name}=${value}`);
  const launch = () => serve("postgres", ["-D", "data", ...flags]);
  let signal = await launch();
  const server = {
    /** Of the database `postgres`, which is empty. */
    url,
    createDatabase: () => createDatabase(url),
    /** Stops it as a crash would: with no checkpoint, and no time for transactions to end. */
    stop: () => signal("SIGQUIT"),
    /** Starts it again on the same folder and port, stopping it first if need be. */
    async restart() {
      await server.stop();
      signal = await launch();
    },
    async [Symbol.asyncDispose]() {
      await server.stop();
      await Deno.remove(folder, { recursive: true });
    },
  };
  return server;
}

/** PgBouncer in transaction mode, before the server at this URL. It passes on no notifications. */
export async function startPooler(serverUrl: string) {
  const { folder, port, url, serve } = await createSite();
  await Deno.writeTextFile(join(folder, "users"), `"countersign" "${PASSWORD}"\n`);
  await Deno.writeTextFile(
    join(folder, "pgbouncer.ini"),
    [
      "[databases]",
      `* = host=127.0.0.1 port=${new URL(serverUrl).port}`,
      "[pgbouncer]",
      "listen_addr = 127.0.0.1",
      `listen_port = ${port}`,
      "unix_socket_dir =",
      "auth_type = scram-sha-256",
      "auth_file = users",
      "pool_mode = transaction",
      "",
    ].join("\n"),
  );
  const signal = await serve("pgbouncer", ["pgbouncer.ini"]);
  return {
    url,
    async [Symbol.asyncDispose]() {
      await signal("SIGKILL");
      await Deno.remove(folder, { recursive: true });
    },
  };
}
