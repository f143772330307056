// Programs as a user runs them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { lineReader, MAIN } from "../cli/shell.ts";
import { integration } from "../support/permissions.ts";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));
export const COUNTERSIGN = [Deno.execPath(), "run", "-A", "--quiet", MAIN];

/** Whether a command can be run here, and succeeds. */
export function works([program, ...args]: string[]): boolean {
  const allowed = (["run", "env", "read"] as const)
    .every((name) => Deno.permissions.querySync({ name }).state === "granted");
  return allowed && spawnSync(program, args).status === 0;
}

/** A test that is reported as ignored unless a program that it needs is there. */
export function integrationIf(
  found: unknown,
  name: string,
  fn: (t: Deno.TestContext) => Promise<void>,
) {
  (found ? integration : Deno.test.ignore)(name, fn);
}

/** An empty folder, and the processes started in it. */
export async function openFolder() {
  const path = await Deno.realPath(await Deno.makeTempDir({ prefix: "countersign-test-" }));
  const children: Deno.ChildProcess[] = [];

  function spawn([program, ...args]: string[], env = {}) {
    const io = { stdin: "null", stdout: "piped", stderr: "piped" } as const;
    const options = { args, cwd: path, env: { NO_COLOR: "1", ...env }, ...io };
    children.push(new Deno.Command(program, options).spawn());
    return children.at(-1);
  }

  async function run(command: string[], env = {}) {
    const { code, stdout, stderr } = await spawn(command, env).output();
    return { code, out: new TextDecoder().decode(stdout), err: new TextDecoder().decode(stderr) };
  }

  return {
    path,
    run,
    save: (name: string, text: string) => Deno.writeTextFile(`${path}/${name}`, text),

    /** The output of a command that must succeed. */
    async ok(command: string[], env = {}) {
      const { code, out, err } = await run(command, env);
      assert.equal(code, 0, `${command.join(" ")}\n${out}${err}`);
      return out;
    },

    /** Starts a server, whose first line of output must end in its URL. */
    async serve(command: string[], env = {}) {
      const child = spawn(command, env);
      const log = new Response(child.stderr).text();
      const nextLine = lineReader(child.stdout);
      const url = (await nextLine())?.match(/https?:\S+$/)?.[0] ?? assert.fail(await log);
      return {
        url,
        nextLine,
        /** Returns its log. */
        async stop() {
          child.kill("SIGTERM");
          assert.equal((await child.status).code, 0, await log);
          return await log;
        },
      };
    },

    async [Symbol.asyncDispose]() {
      await Promise.allSettled(children.map(async (child) => {
        child.kill("SIGKILL");
        await child.status;
      }));
      await Deno.remove(path, { recursive: true });
    },
  };
}
