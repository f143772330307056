import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { integration } from "../support/permissions.ts";
import { setting } from "./support.ts";

integration("the code in the local-first guide runs", async () => {
  await using s = await setting();
  const root = new URL("../../", import.meta.url);
  const guide = await Deno.readTextFile(new URL("docs/local-first.md", root));
  const code = guide.matchAll(/^```ts\r?\n([^]*?)^```/gm).map(([, block]) => block).toArray();
  const given = { url: s.broker.url, credential: s.broker.credential };
  const script = `const { url, credential } = ${JSON.stringify(given)};\n${code.join("")}`;
  await Deno.writeTextFile(`${s.folder}/guide.ts`, script.replaceAll('"./', `"${root}`));

  const { stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: [
      "run",
      "-A",
      "--quiet",
      "--config",
      fileURLToPath(new URL("deno.json", root)),
      "guide.ts",
    ],
    cwd: s.folder,
    env: { NO_COLOR: "1" },
  }).output();
  assert.equal(new TextDecoder().decode(stderr), "");
  const printed = new TextDecoder().decode(stdout).split("\n");
  for (const line of ["Buy milk", "A picture", "1", "broker"]) {
    assert.ok(printed.includes(line), line);
  }
});
