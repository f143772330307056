import assert from "node:assert/strict";
import { join } from "node:path";
import { openStore } from "../../store/open.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { execute, needing, startPostgres } from "../support/postgres.ts";

needing("initdb", "openssl")("the URL turns TLS on, and has the certificate checked", async () => {
  await using server = await startPostgres();
  const [{ data_directory: cwd }] = await execute(server.url, "SHOW data_directory");
  const args =
    ("req -x509 -newkey rsa:2048 -nodes -subj /CN=db -keyout server.key -out server.crt " +
      "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1").split(" ");
  const { uid, gid } = await Deno.stat(cwd);
  const owner = Deno.uid() === 0 ? { uid, gid } : {};
  assert.ok((await new Deno.Command("openssl", { args, cwd, ...owner }).output()).success);
  await execute(server.url, "ALTER SYSTEM SET ssl = on");
  await server.restart();

  const checked = `${server.url}?sslmode=verify-full`;
  await assert.rejects(openStore({ store: checked }), /self-signed certificate/);
  const store = `${checked}&sslrootcert=${join(cwd, "server.crt")}`;
  await using broker = await startBroker({ store });
  await (await Api.of(broker)).say("hello");
  const sessions = await execute(
    server.url,
    `SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
     WHERE application_name = 'countersign'`,
  );
  assert.deepEqual(sessions, [{ ssl: true }]);
});
