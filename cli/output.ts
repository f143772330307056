/** Controls, line separators, and the marks that reorder text (Unicode's Bidi_Control). */
const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

const encoder = new TextEncoder();

/** Makes others' text safe for one line of a terminal. Applied to JSON, it leaves the same value. */
export function harmless(text: string): string {
  return text.replace(UNSAFE, (character) => {
    if (character === "\n") return "\\n";
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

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

/** A size for people: `1.5 MB`. */
export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${units[power]}`;
}
