import assert from "node:assert/strict";
import { join } from "node:path";
import { createSite } from "../faults/site.ts";
import { BINARY, createDag, joined } from "../support/dag.ts";
import { postgresTest, startPostgres } from "../support/postgres.ts";
import { via } from "./support.ts";

postgresTest("export and restore move a tenant from SQLite to Postgres and back", async () => {
  await using server = await startPostgres();
  await using site = await createSite();
  const [file, key, back] = ["acme.log", "acme.jwk", "back"].map((name) => join(site.folder, name));
  await Deno.writeTextFile(key, JSON.stringify(site.credentials[0]));
  async function run(...args: string[]) {
    const { code, output } = await site.run(args).ended;
    assert.equal(code, 0, output);
  }

  let broker = await site.serve();
  const dag = await createDag();
  const commits = [];
  const texts = [];
  const revoked = await broker.root.delegate(["event.read"]);
  await broker.root.revoke(revoked);

  let from = ["--data", site.data];
  for (const to of [["--store", server.url], ["--data", back]]) {
    texts.push(`é🙂\0 in ${from[0]}`);
    const envelope = await broker.root.envelope({ payload: { role: "human", text: texts.at(-1) } });
    const receipt = await broker.root.ok("POST", "/v1/events", envelope);
    commits.push(await dag.commit(commits.slice(-1)));
    await broker.root.ok("POST", `${dag.path}/events`, joined(commits));
    const { bytes: log } = await broker.root.call("GET", "batches", undefined, BINARY);
    await broker.stop("SIGTERM");

    await run("export", ...from, "--tenant", "acme", "--out", file);
    await run("restore", file, ...to, site.roots[0]);
    await run("promote", ...to, "--key", key);
    from = to;

    broker = await site.serve(to);
    const { root } = broker;
    const copy = await root.call("GET", "batches", undefined, BINARY);
    assert.deepEqual(copy.bytes.subarray(0, log.length), log);
    assert.deepEqual(await root.texts(), texts);
    assert.deepEqual(
      (await root.call("POST", `${dag.path}/sync`, {}, BINARY)).bytes,
      joined(commits),
    );
    assert.deepEqual((await root.send(envelope)).body, { ...receipt, duplicate: true });
    assert.equal(
      (await via(broker, revoked).call("GET", "checkpoint")).body.code,
      "key_compromised",
    );
  }
  await broker.root.say("still writable");
});
