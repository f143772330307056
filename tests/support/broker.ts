import { generateCredential } from "../../protocol/keys/credential.ts";
import { openBroker, type OpenBrokerOptions } from "../../mod.ts";
import { createDatabase, dropDatabase } from "./postgres.ts";

/** Under tests/postgres/run.ts, a new database on its server. */
async function databaseOfRun(): Promise<string | undefined> {
  if (Deno.env.get("COUNTERSIGN_TEST_STORE") !== "postgres") return undefined;
  const server = Deno.env.get("COUNTERSIGN_TEST_POSTGRES");
  if (!server) throw new Error("Use `deno task test:postgres`, which starts the server.");
  return await createDatabase(server);
}

/**
 * A real broker on a loopback port and a fresh store, with one tenant. A test that needs SQLite
 * itself says `store: undefined`.
 */
export async function startBroker(options: OpenBrokerOptions & { tenant?: string } = {}) {
  const { tenant = "acme" } = options;
  const credential = generateCredential(tenant);
  const dataDir = await Deno.makeTempDir({ prefix: "countersign-test-" });
  const database = "store" in options || "data" in options ? undefined : await databaseOfRun();
  const store = options.store ?? database;
  const roots = [{ tenant, publicKey: credential.x }, ...options.roots ?? []];
  const open = (changes = {}) =>
    openBroker({ verifiers: 1, data: dataDir, store, ...options, roots, ...changes });

  let service = await open();
  const url = service.listen({ port: 0 });
  return {
    url,
    tenant,
    credential,
    dataDir,
    /** Its Postgres URL, if it has one. */
    store,
    get service() {
      return service;
    },
    /** Stops it, and keeps its store. */
    stop: () => service.close(),
    /** Starts it again on the same store and port, stopping it first if need be. */
    async restart(changes: OpenBrokerOptions = {}) {
      await service.close();
      service = await open(changes);
      service.listen({ port: Number(new URL(url).port) });
    },
    async [Symbol.asyncDispose]() {
      await service.close();
      await Deno.remove(dataDir, { recursive: true });
      if (database) await dropDatabase(database);
    },
  };
}
