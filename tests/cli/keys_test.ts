import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { integration } from "../support/permissions.ts";
import { lineReader, openShell } from "./shell.ts";

integration("a key file is private, and is never overwritten or left half made", async () => {
  await using shell = await openShell();
  await shell.ok("keygen --out a.jwk");
  const path = join(shell.cwd, "a.jwk");
  const saved = await Deno.readTextFile(path);
  assert.equal((await Deno.stat(path)).mode & 0o777, 0o600);
  assert.equal((await shell.run("delegate --can event.read --out a.jwk")).code, 1);
  assert.equal(await Deno.readTextFile(path), saved);
  assert.deepEqual((await shell.json("keys --json"))[0].delegations, []);

  assert.equal((await shell.run("delegate --key a.jwk --can event.read --out b.jwk")).code, 1);
  assert(!existsSync(join(shell.cwd, "b.jwk")));
});

integration("a delegated key works within its limits until its issuer is revoked", async () => {
  await using shell = await openShell();
  await shell.ok("delegate --id team --can key.delegate,thread.write --ttl 1h -o team.jwk");
  await shell.ok(
    "delegate --key team.jwk --id bot --can thread.write -w default --thread t1 --max-bytes 1MB -o bot.jwk",
  );
  await shell.ok("publish --key bot.jwk --thread t1 --text hi");
  assert.match((await shell.run("publish --key bot.jwk --text hi")).err, /subject_authorisation/);
  assert.match(await shell.ok("keys"), /└─ team [^]*\n {3}└─ bot {2}expires \S+ {2}\d+ B of 1 MB/);

  await shell.ok("revoke team.jwk");
  const refused = await shell.run("publish --key bot.jwk --thread t1 --text hi --json");
  assert.deepEqual([refused.code, JSON.parse(refused.err).code], [1, "key_compromised"]);
  assert.match(await shell.ok("keys"), /team {2}revoked[^]*bot {2}ended with its issuer/);
});

integration("a key lent with --exec ends with its program, even when interrupted", async () => {
  await using shell = await openShell();
  const lend = (command) => ["delegate", "--can", "event.read", "--exec", command];
  const ended = await shell.run(lend('cp "$COUNTERSIGN_KEY" kept.jwk; exit 7'));
  assert.equal(ended.code, 7);
  assert.match((await shell.run("tail --key kept.jwk")).err, /key_compromised/);

  const child = shell.start(lend('echo "$COUNTERSIGN_KEY $COUNTERSIGN_TOKEN"; exec sleep 60'));
  const [path, token] = (await lineReader(child.stdout)()).split(" ");
  const { url, tenant } = shell.broker;
  const status = async () =>
    (await fetch(`${url}/v1/tenants/${tenant}/me`, {
      headers: { Authorization: `Bearer ${token}` },
    })).status;
  assert.equal(await status(), 200);
  child.kill("SIGTERM");
  await child.status;
  assert.equal(await status(), 401);
  assert(!existsSync(path));
});

integration("an operator creates a tenant, whose root can then be replaced", async () => {
  const operator = generateCredential("default");
  await using shell = await openShell({ operator: operator.x });
  await shell.save("operator.jwk", JSON.stringify(operator));
  await shell.ok("tenant create globex --key operator.jwk --out old.jwk");
  await shell.ok("tenant add-root --key old.jwk --out new.jwk");
  await shell.ok("revoke old.jwk --key new.jwk");
  await shell.ok("publish --key new.jwk --text hi");
  assert.match((await shell.run("publish --key old.jwk --text hi")).err, /key_compromised/);
});

integration("a printed token opens the HTTP routes", async () => {
  await using shell = await openShell();
  const { url, tenant } = shell.broker;
  const headers = { Authorization: `Bearer ${(await shell.ok("token --ttl 1m")).trim()}` };
  assert.equal((await fetch(`${url}/v1/tenants/${tenant}/keys`, { headers })).status, 200);
});
