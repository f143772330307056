// Runs `deno test` with every broker on Postgres. Arguments replace the list of suites.
import { existsSync } from "node:fs";
import { startPostgres } from "../support/postgres.ts";

const SUITES = ["broker", "client", "topics", "replication"].map((name) => `tests/${name}`);

await using server = await startPostgres({ max_connections: 300 });
const { code } = await new Deno.Command(Deno.execPath(), {
  args: [
    "test",
    "-A",
    "--no-check",
    ...Deno.args.length > 0 ? Deno.args : SUITES.filter(existsSync),
  ],
  env: { COUNTERSIGN_TEST_STORE: "postgres", COUNTERSIGN_TEST_POSTGRES: server.url },
}).spawn().status;
Deno.exitCode = code;
