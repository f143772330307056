import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { DATABASE_FILE } from "../../store/sqlite/mod.ts";
import { createSite } from "../faults/site.ts";
import { integration } from "../support/permissions.ts";

integration("the most detailed log holds no key, token or payload, and no long line", async () => {
  await using site = await createSite();
  const { root, stop } = await site.serve(["--log-level", "debug"]);
  const text = "private-words ".repeat(1000);
  const token = await root.signer.token();
  const payload = { role: "human", text };
  await root.say(text);
  await root.texts();
  await root.publish({ payload: { ...payload, role: text } });
  await root.send({ ...await root.envelope(), payload });
  await root.sendLines(`{"${text}\n${JSON.stringify(site.credentials[0])}`);
  await root.call("GET", `workspaces/ops/events?subject=${text.slice(0, 99)}&token=${token}`);
  await root.call("GET", `/${token}`);
  await root.call("GET", "keys", undefined, { authorization: `Bearer ${token}x` });

  // Failures are where a log is tempted to quote what it was given.
  const database = new DatabaseSync(join(site.data, DATABASE_FILE), { timeout: 5000 });
  const { value: nodeSeed } = database.prepare(
    "SELECT value FROM settings WHERE name = 'node_seed'",
  ).get();
  database.exec("DROP TABLE signers");
  database.close();
  assert.equal((await root.publish({ payload })).status, 503);

  const { output } = await stop("SIGTERM");
  assert.match(output, /POST \/v1\/events/);
  // Every token begins with `eyJ`, which is `{"` in base64url.
  for (const secret of ["private-words", "eyJ", site.credentials[0].d, nodeSeed as string]) {
    assert.ok(!output.includes(secret), output);
  }
  assert.ok(output.split("\n").every((line) => line.length < 4000));
});
