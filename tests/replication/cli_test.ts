import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { openShell } from "../cli/shell.ts";
import { Api } from "../support/api.ts";
import { integration } from "../support/permissions.ts";
import { fill, QUIET, readable } from "./support.ts";

integration("export, verify, restore and promote bring a broker back from files", async () => {
  await using shell = await openShell({ log: QUIET });
  const { broker, cwd } = shell;
  const root = await Api.of(broker);
  const trust = `--root acme=${broker.credential.x}`;
  const filled = await fill(root);
  const [full] = await shell.json("export --out full.log --json");
  const offset = await root.say("later");
  await broker.service.broker.auditor.flush();
  await shell.ok(`export --out since.log --after ${full.offset}`);
  const checkpoint = JSON.stringify(JSON.parse(await shell.ok("checkpoint")), null, 2);
  await shell.save("saved.json", `\ufeff${checkpoint.replaceAll("\n", "\r\n")}\r\n`);
  const before = await readable(root, filled);

  const proof = `${trust} --checkpoint saved.json`;
  assert.match(await shell.ok(`verify full.log since.log ${proof}`), /are proved[^]*It extends/);
  const short = await shell.run(`verify full.log ${proof} --json`);
  assert.deepEqual([short.code, JSON.parse(short.err).offset], [1, full.offset + 1]);
  assert.equal((await shell.run("verify full.log")).code, 2);

  const bytes = await Deno.readFile(join(cwd, "since.log"));
  await Deno.writeFile(join(cwd, "cut.log"), bytes.subarray(0, -9));
  const cut = await shell.run("restore full.log cut.log --data copy");
  assert.equal(cut.code, 1);
  assert.match(cut.err, /cut\.log: At offset \d+: The export is cut off/);
  assert.ok((await shell.ok("restore since.log --data copy")).includes(broker.credential.x));
  const key = "--key countersign-data/root.jwk";
  assert.equal((await shell.json(`promote --data copy ${key} --again --json`))[0].epoch, 2);

  await broker.stop();
  assert.equal((await shell.run("export --out full.log")).code, 1);
  assert.equal((await Deno.stat(join(cwd, "full.log"))).size, full.bytes);
  await broker.restart({ data: join(cwd, "copy"), store: undefined });
  assert.deepEqual(await readable(root, filled), before);
  await root.say("after the restore");
  assert.match((await shell.run(`verify copy ${trust}`)).err, /A broker is running/);
  await broker.stop();

  await shell.ok(`verify --data copy ${proof}`);
  using database = new DatabaseSync(join(cwd, "copy", "countersign.db"));
  for (
    const [damage, cause] of [
      ["UPDATE envelopes SET body = replace(body, 'later', 'lator')", "signature"],
      ["DELETE FROM envelopes", "no record"],
    ]
  ) {
    database.exec(`${damage} WHERE "offset" = ${offset}`);
    const { code, err } = await shell.run(`verify copy ${trust}`);
    assert.equal(code, 1);
    assert.match(err, new RegExp(`At offset ${offset}: .*${cause}`));
  }
  assert.equal((await shell.run("restore nothing.log --data none")).code, 1);
  assert.ok(!existsSync(join(cwd, "none")));
});
