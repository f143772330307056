import assert from "node:assert/strict";
import { lineReader, openShell } from "../cli/shell.ts";
import { integration } from "../support/permissions.ts";
import { noise } from "./support.ts";

integration("put, get, log and watch share a topic through its secrets", async () => {
  await using shell = await openShell();
  const [{ read_write, read_only }] = await shell.json("topic create --json");
  const [writer, reader] = [read_write, read_only].map((secret) => `--secret ${secret}`);
  const first = (await shell.ok(`topic put ${writer}`, "line\r\n\x1b[2J")).trim();
  const watcher = shell.start(`topic watch ${reader}`);
  const nextLine = lineReader(watcher.stdout);
  assert.match(await nextLine(), new RegExp(`^${first} .* 10 B {2}line\\\\u000d\\\\n\\\\u001b`));

  await shell.ok(`topic put ${writer} --text second --cache cache.db`);
  assert.match(await nextLine(), /second$/);
  watcher.kill("SIGINT");
  assert.equal((await watcher.status).code, 0);

  assert.equal(await shell.ok(`topic get ${reader}`), "second");
  assert.equal(await shell.ok(`topic get ${reader} --commit ${first}`), "line\r\n\x1b[2J");
  const log = await shell.json(`topic log ${reader} --json`);
  assert.deepEqual(log.map(({ parents }) => parents), [[], [first]]);

  const refused = await shell.run(`topic put ${reader} --text no`);
  assert.deepEqual([refused.code, /read-only/.test(refused.err)], [1, true]);
  assert.equal((await shell.run("topic get --secret cs1w_typo")).code, 2);
});

integration("a large file is streamed in and out, and can replace the history", async () => {
  await using shell = await openShell();
  const secret = `--secret ${(await shell.ok("topic create")).trim()}`;
  assert.match((await shell.run(`topic get ${secret}`)).err, /no commits/);
  const content = noise(1_500_000).toHex();
  await shell.save("large.txt", content);
  await shell.ok(`topic put ${secret} --text replaced`);
  await shell.ok(`topic put ${secret} large.txt --snapshot`);
  assert.ok(await shell.ok(`topic get ${secret}`) === content);
  assert.match(await shell.ok(`topic log ${secret}`), /^.* \(snapshot\) {2}\(file\)\n$/);
});
