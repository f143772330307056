// Bundles console/ into console/generated/, which is committed so that users need no build step.
// With --check it writes nothing, and fails if anything there is out of date.

import { execFileSync } from "node:child_process";

const ROOT = new URL("../", import.meta.url);
const HEADER = "/* Generated from console/ by `deno task console`. Do not edit. */\n";
const BUNDLES = { "app.js": "console/main.tsx", "app.css": "console/styles/mod.css" };

for (const [name, entry] of Object.entries(BUNDLES)) {
  const path = `console/generated/${name}`;
  const file = new URL(path, ROOT);
  const args = ["bundle", "--quiet", "--platform=browser", "--minify", entry];
  const text = HEADER + execFileSync(Deno.execPath(), args, { cwd: ROOT, encoding: "utf8" });
  if (!Deno.args.includes("--check")) Deno.writeTextFileSync(file, text);
  else if (Deno.readTextFileSync(file).replaceAll("\r\n", "\n") !== text) {
    console.error(`${path} is out of date; run \`deno task console\`.`);
    Deno.exitCode = 1;
  }
}
