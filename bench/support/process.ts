/** Servers, each in a process of its own. */
import { fileURLToPath } from "node:url";
import { textLines } from "../../client/ndjson.ts";

/** A Deno program that has printed the URL on which it listens. */
export interface Server extends AsyncDisposable {
  url: string;
  pid: number;
  /** The most memory that it has held so far, in MB. */
  peak(): number;
}

/** @param script A path from the project's root. */
function command(script: string, args: string[], options?: Deno.CommandOptions) {
  const path = fileURLToPath(new URL(`../../${script}`, import.meta.url));
  return new Deno.Command(Deno.execPath(), { args: ["run", "-A", path, ...args], ...options });
}

export async function startServer(script: string, args: string[] = []): Promise<Server> {
  const child = command(script, args, { stdout: "piped" }).spawn();
  const { value: greeting } = await textLines(new Response(child.stdout)).next();
  const url = greeting && /http:\/\/[\d.:]+/.exec(greeting)?.[0];
  if (!url) throw new Error(`${script} did not start.`);
  return {
    url,
    pid: child.pid,
    peak: () => peakOf(child.pid),
    async [Symbol.asyncDispose]() {
      child.kill("SIGTERM");
      await child.status;
    },
  };
}

/** Runs a command of Countersign's to its end, and returns its peak memory as last seen, in MB. */
export async function runCommand(args: string[]): Promise<number> {
  const child = command("main.ts", args, { stdout: "null", stderr: "piped" }).spawn();
  let peak = NaN;
  const look = () => Promise.try(peakOf, child.pid).then((seen) => peak = seen || peak, () => {});
  const timer = setInterval(look, 100);
  const [{ success }, errors] = await Promise.all([
    child.status,
    new Response(child.stderr).text(),
  ]);
  clearInterval(timer);
  if (!success) throw new Error(`${args[0]} failed: ${errors}`);
  return peak;
}

function peakOf(pid: number): number {
  const [, kibibytes = NaN] = /VmHWM:\s*(\d+)/.exec(Deno.readTextFileSync(`/proc/${pid}/status`)) ??
    [];
  return Number(kibibytes) * 1024 / 1e6;
}

export function tempFolder(): { path: string } & Disposable {
  const path = Deno.makeTempDirSync({ prefix: "countersign-bench-" });
  return { path, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}
