import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { openShell } from "../cli/shell.ts";
import { Api } from "../support/api.ts";
import { integration } from "../support/permissions.ts";
import { fill, inStep, QUIET, readable, startFollower, trustOf } from "./support.ts";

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

integration(
  "the operator promotes a follower for every tenant, and can then make more",
  async () => {
    const operator = generateCredential("operator");
    await using shell = await openShell({ log: QUIET, operator: operator.x });
    const leader = Object.assign(shell.broker, { root: await Api.of(shell.broker) });
    await shell.save("operator.jwk", JSON.stringify(operator));
    await shell.ok("tenant create more --key operator.jwk --out more.jwk");
    await using follower = await startFollower(leader, {
      credential: operator,
      ...trustOf(leader),
    });
    const credential = JSON.parse(await Deno.readTextFile(join(shell.cwd, "more.jwk")));
    const more = async ({ url }) => ({ root: await Api.of({ url, credential }) });
    await inStep(leader, follower);
    await inStep(await more(leader), await more(follower));
    await leader.stop();

    const there = `--url ${follower.url} --key operator.jwk`;
    const promoted = await shell.json(`promote --all ${there} --json`);
    assert.deepEqual(promoted.map(({ tenant_id, epoch }) => [tenant_id, epoch]), [
      ["acme", 2],
      ["more", 2],
    ]);
    assert.match(await shell.ok(`promote --tenant more ${there}`), /already/);
    await (await more(follower)).root.say("hello");
    await shell.ok(`tenant create third ${there} --out third.jwk`);

    await shell.ok(`export --tenant more ${there} --out more.log`);
    const { code, err } = await shell.run(`verify more.log --root more=${credential.x}`);
    assert.equal(code, 1);
    assert.match(err, /--operator/);
    await shell.ok(`verify more.log --operator ${operator.x}`);
  },
);

integration(
  "a stopped follower's store is exported, verified and promoted where it lies",
  async () => {
    await using shell = await openShell({ log: QUIET });
    const leader = Object.assign(shell.broker, { root: await Api.of(shell.broker) });
    await using follower = await startFollower(leader);
    await leader.root.say("hello");
    await inStep(leader, follower);
    await Promise.all([leader.stop(), follower.stop()]);

    const store = follower.store ? ["--store", follower.store] : ["--data", follower.dataDir];
    await shell.ok(["export", ...store, "--out", "copy.log"]);
    await shell.ok(["restore", "copy.log", ...store]);
    await shell.ok(["promote", ...store, "--key", "countersign-data/root.jwk"]);
    const verified = await shell.json([
      "verify",
      ...store,
      `--root=acme=${leader.credential.x}`,
      "--json",
    ]);
    assert.equal(verified[0].epoch, 2);
    await follower.restart({ follow: undefined });
    await follower.root.say("again");
    assert.deepEqual(await follower.root.texts(), ["hello", "again"]);
  },
);
