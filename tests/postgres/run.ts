// Runs `deno test` with every broker on Postgres. Arguments are passed on to it.
import { startPostgres } from "../support/postgres.ts";

await using server = await startPostgres({ max_connections: 300 });
const { code } = await new Deno.Command(Deno.execPath(), {
  args: ["test", "-A", "--no-check", ...Deno.args],
  env: { COUNTERSIGN_TEST_STORE: "postgres", COUNTERSIGN_TEST_POSTGRES: server.url },
}).spawn().status;
Deno.exitCode = code;
