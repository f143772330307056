import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { textLines } from "../../client/ndjson.ts";
import { startBroker } from "../support/broker.ts";

export const MAIN = fileURLToPath(new URL("../../main.ts", import.meta.url));

/** A broker, and a folder in which commands find it and its root key with no flags. */
export async function openShell(options = {}) {
  const broker = await startBroker(options);
  const cwd = await Deno.makeTempDir();
  await Deno.mkdir(join(cwd, "countersign-data"));
  const save = (name, text) => Deno.writeTextFile(join(cwd, name), text);
  await save("countersign-data/root.jwk", JSON.stringify(broker.credential));
  const children: Deno.ChildProcess[] = [];

  /** Starts a command. As a string, it is split at spaces. */
  function start(command: string | string[]) {
    const args = typeof command === "string" ? command.split(" ") : command;
    const child = new Deno.Command(Deno.execPath(), {
      args: ["run", "-A", "--quiet", MAIN, ...args],
      cwd,
      env: { COUNTERSIGN_URL: broker.url, NO_COLOR: "1" },
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    children.push(child);
    return child;
  }

  async function run(command: string | string[], input = "") {
    const child = start(command);
    // A command that fails early leaves its input unread.
    new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
    const { code, stdout, stderr } = await child.output();
    return { code, out: new TextDecoder().decode(stdout), err: new TextDecoder().decode(stderr) };
  }

  /** The output of a command that must succeed. */
  async function ok(command: string | string[], input = "") {
    const { code, out, err } = await run(command, input);
    assert.equal(code, 0, err);
    return out;
  }

  return {
    broker,
    cwd,
    save,
    start,
    run,
    ok,
    json: async (command: string | string[], input = "") => ndjson(await ok(command, input)),
    async [Symbol.asyncDispose]() {
      await Promise.allSettled(children.map(async (child) => await child.kill("SIGKILL")));
      await broker[Symbol.asyncDispose]();
      await Deno.remove(cwd, { recursive: true });
    },
  };
}

export function ndjson(text) {
  return text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

/** Returns a function that awaits the stream's next line. */
export function lineReader(stream) {
  const lines = textLines(new Response(stream));
  return async () => (await lines.next()).value;
}
