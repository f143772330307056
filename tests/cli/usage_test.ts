import assert from "node:assert/strict";
import { integration } from "../support/permissions.ts";
import { MAIN, openShell } from "./shell.ts";

integration("bad usage exits 2 and says what to do", async () => {
  await using shell = await openShell();
  const mistakes = {
    "pubish": /Did you mean publish/,
    "tail --url localhost:1": /Use a URL such as/,
    "tail --data nowhere": /Pass --key FILE/,
    "token --ttl 25h": /between 1s and 24h/,
    "delegate --can thread.wirte": /no capability "thread.wirte"/,
    "delegate --can event.read --ttl 30": /and a unit/,
    "consume jobs": /To create it/,
  };
  for (const [command, advice] of Object.entries(mistakes)) {
    const { code, err } = await shell.run(command);
    assert.equal(code, 2, command);
    assert.match(err, advice);
  }
});

integration("a broker that is away is a failure that names its address", async () => {
  await using shell = await openShell();
  await shell.broker.stop();
  const input = '{"role":"human","text":"hi"}';
  const runs = ["tail --follow", "publish", "ask bash"].map((command) => shell.run(command, input));
  for (const { code, err } of await Promise.all(runs)) {
    assert.equal(code, 1);
    assert(err.includes(`Cannot reach the broker at ${shell.broker.url}`), err);
  }
});

integration("with no permissions and no terminal, the remedy is printed", async () => {
  const { code, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", MAIN, "token"],
    stdin: "null",
  }).output();
  assert.equal(code, 1);
  assert.match(new TextDecoder().decode(stderr), /deno run -A main.ts.*--allow-env/);
});
