import assert from "node:assert/strict";
import { integration } from "../support/permissions.ts";
import { lineReader, ndjson, openShell } from "./shell.ts";

integration("a message whose program fails is parked, and can be retried", async () => {
  await using shell = await openShell();
  const text = "poison";
  const [{ offset }] = await shell.json(["publish", "--json", "--text", text]);
  await shell.ok("publish --text fine");
  const worker = "consume jobs --thread main --max-deliveries 1 --count 1 --exec".split(" ");
  const first = await shell.run([...worker, "grep -v poison"]);
  assert.equal(ndjson(first.out)[0].payload.text, "fine");
  assert.match(first.err, /delivery 1: the program exited with 1/);
  const [{ parked, waiting }] = await shell.json("consume inspect jobs --json");
  assert.deepEqual([parked, waiting], [[{ offset, deliveries: 1 }], 0]);

  await shell.ok("consume retry jobs");
  assert.equal((await shell.json("consume jobs --count 1"))[0].envelope.payload.text, text);
  assert.match(await shell.ok("consume list"), /^jobs /);
  await shell.ok("consume delete jobs");
  assert.deepEqual(await shell.json("consume list --json"), [{ consumers: [] }]);
});

/** Asks, answers as the hint says to, and returns how the asking ended. */
async function converse(shell, asking, reply) {
  const child = shell.start(asking);
  const [, command] = /countersign (answer \S+ -w \S+ -t \S+)/.exec(
    await lineReader(child.stderr)(),
  );
  const id = command.split(" ")[1];
  while (!(await shell.ok("answer")).includes(id));
  await shell.ok(`${command} ${reply}`);
  return [await new Response(child.stdout).text(), (await child.status).code];
}

integration("ask exits 0 only when it is allowed", async () => {
  await using shell = await openShell();
  await shell.ok("tenant add-root --domain saas-attested --out approver.jwk");
  assert.deepEqual(await converse(shell, "ask bash ls", "--allow --key approver.jwk"), [
    "allowed\n",
    0,
  ]);
  assert.deepEqual(await converse(shell, "ask bash", "--deny --reason no"), ["denied: no\n", 1]);
  const unanswered = await shell.run("ask bash --timeout 300ms");
  assert.deepEqual([unanswered.out, unanswered.code], ["expired\n", 1]);
  assert.deepEqual(await shell.json("answer --json"), [{ waiting: [] }]);
});

integration("a question's answer is printed, and a wrong id answers nothing", async () => {
  await using shell = await openShell();
  const asking = "ask --question Where? --option eu --option us";
  assert.deepEqual(await converse(shell, asking, "--text eu"), ["eu\n", 0]);
  assert.match((await shell.run("answer typo --allow")).err, /not_found/);
});
