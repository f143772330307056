import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";

/** How long a program has to end by itself once it is asked to. */
const GRACE_MS = 5000;

/** Options for {@link runShell}. */
export interface ShellOptions {
  /** Added to this process's environment. */
  env: Record<string, string>;
  /** Its standard input. Without this, it shares the terminal. */
  input?: string;
  /** Asks it to stop. */
  signal: AbortSignal;
}

/** Runs the user's own command line and returns its exit code. No event's text is ever part of it. */
export async function runShell(command: string, options: ShellOptions): Promise<number> {
  const { env, input, signal } = options;
  const child = spawn(command, {
    shell: true,
    env: { ...Deno.env.toObject(), ...env },
    stdio: [input === undefined ? "inherit" : "pipe", "inherit", "inherit"],
  });
  // A program is free not to read its input.
  child.stdin?.on("error", () => {}).end(input);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const stop = () => {
    child.kill("SIGTERM");
    timer = setTimeout(() => child.kill("SIGKILL"), GRACE_MS);
  };
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  try {
    const [code, killer] = await once(child, "exit");
    return code ?? 128 + constants.signals[killer as keyof typeof constants.signals];
  } finally {
    signal.removeEventListener("abort", stop);
    clearTimeout(timer);
  }
}
