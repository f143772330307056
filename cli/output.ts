import { harmless } from "../client/text.ts";

export * from "../client/text.ts";

const encoder = new TextEncoder();

/** Writes to standard output. When its reader has gone, as `head` does, the process ends. */
export function write(bytes: Uint8Array): void {
  try {
    for (let at = 0; at < bytes.length;) at += Deno.stdout.writeSync(bytes.subarray(at));
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) Deno.exit();
    throw error;
  }
}

/** Writes lines to standard output as they are: pass others' text through {@link harmless}. */
export function print(lines: string | readonly string[]): void {
  const all = [lines].flat();
  if (all.length > 0) write(encoder.encode(`${all.join("\n")}\n`));
}

/** One line of JSON that is also safe on a terminal. */
export function jsonLine(value: unknown): string {
  return harmless(JSON.stringify(value));
}

/** Prints a command's result: the value with `--json`, and otherwise the lines, made harmless. */
export function report(
  options: { json?: boolean },
  value: unknown,
  lines: string | readonly string[],
): void {
  print(options.json ? jsonLine(value) : [lines].flat().map(harmless));
}

/** Tells the person at the terminal something, on standard error. */
export function note(text: string): void {
  console.error("%s", harmless(text));
}
