#!/usr/bin/env node
// The `countersign` command of the npm package. It hands over to the `deno` package's program.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import process from "node:process";
import { fileURLToPath } from "node:url";

const args = [
  "run",
  "-A",
  // npm has installed everything, and the project's own Deno settings are not Countersign's.
  "--no-config",
  "--no-lock",
  "--node-modules-dir=manual",
  "--unstable-no-legacy-abort",
  fileURLToPath(new URL("../dist/main.js", import.meta.url)),
  ...process.argv.slice(2),
];

const deno = findDeno();
// With no process in between, signals and the exit code are the broker's own.
if (process.platform !== "win32") process.execve(deno, [deno, ...args]);
process.exit(spawnSync(deno, args, { stdio: "inherit" }).status ?? 1);

/** This also works where npm was told to run no install scripts. */
function findDeno() {
  try {
    return createRequire(import.meta.url)("deno/install_api.cjs").runInstall();
  } catch (error) {
    const [why] = error.message.split("\n");
    console.error(`error: The command needs the optional npm package "deno". ${why}`);
    process.exit(1);
  }
}
