// A data folder, and the processes that serve it one after another.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { textLines } from "../../client/ndjson.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Api } from "../support/api.ts";
import { integration } from "../support/permissions.ts";

const MAIN = fileURLToPath(new URL("../../main.ts", import.meta.url));

/** Starts the command line, under a tracer if one is given. */
export function launch(args: string[], tracer: string[] = []) {
  const [program, ...rest] = [...tracer, Deno.execPath(), "run", "-A", MAIN, ...args];
  const child = new Deno.Command(program, { args: rest, stdout: "piped", stderr: "piped" }).spawn();
  const stderr = new Response(child.stderr).text();
  const ready = Promise.withResolvers<string | undefined>();
  const ended = (async () => {
    let output = "";
    for await (const line of textLines(new Response(child.stdout))) {
      output += `${line}\n`;
      if (/listening/i.test(line)) ready.resolve(/http:\/\/[\d.:]+/.exec(line)[0]);
    }
    ready.resolve(undefined);
    return { ...await child.status, output: output + await stderr };
  })();
  return {
    pid: child.pid,
    /** Its URL once it listens, or `undefined` if it ends first. */
    ready: ready.promise,
    ended,
    stop(signal: Deno.Signal = "SIGKILL") {
      try {
        child.kill(signal);
      } catch {
        // It has ended already.
      }
      return ended;
    },
  };
}

/** A fresh folder with the tenants `acme` and `other`. Disposal kills whatever still runs on it. */
export async function createSite() {
  const folder = await Deno.makeTempDir({ prefix: "countersign-test-" });
  const data = join(folder, "data");
  const credentials = [generateCredential("acme"), generateCredential("other")];
  const roots = credentials.map(({ tenant_id, x }) => `--root=${tenant_id}=${x}`);
  const launched = [];
  const site = {
    folder,
    data,
    credentials,
    roots,
    run(args: string[], tracer?: string[]) {
      launched.push(launch(args, tracer));
      return launched.at(-1) as ReturnType<typeof launch>;
    },
    launch: (flags: string[] = [], tracer?: string[]) =>
      site.run(["serve", "--data", data, "--port", "0", ...roots, ...flags], tracer),
    /** Resolves once the broker listens, with a way in for each tenant's root. */
    async serve(flags?: string[], tracer?: string[]) {
      const process = site.launch(flags, tracer);
      const url = await process.ready;
      if (!url) throw new Error(`The broker did not start: ${(await process.ended).output}`);
      const [root, other] = await Promise.all(
        credentials.map((credential) => Api.of({ url, credential })),
      );
      return { ...process, url, root, other };
    },
    async [Symbol.asyncDispose]() {
      await Promise.all(launched.map((process) => process.stop()));
      await Deno.remove(folder, { recursive: true });
    },
  };
  return site;
}

/** Whether a program is installed, and succeeds with these arguments. */
export function succeeds(program: string, ...args: string[]): boolean {
  try {
    return new Deno.Command(program, { args }).outputSync().success;
  } catch {
    return false;
  }
}

/** The arguments that put a process under strace. With `-D` it keeps its pid, and takes signals. */
export const strace = (
  output: string,
  ...options: string[]
) => ["strace", "-D", "-f", "-o", output, ...options];

export const mayTrace = () => succeeds("strace", "true");

/** A test that needs more of the machine than others do. It is ignored where that is lacking. */
export function integrationIf(possible: () => boolean, name: string, fn: () => Promise<void>) {
  const mayRun = Deno.permissions.querySync({ name: "run" }).state === "granted";
  if (mayRun && possible()) integration(name, fn);
  else Deno.test.ignore(name, fn);
}
