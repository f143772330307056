import { note } from "../output.ts";

/** A terminal is redrawn often. A log file gets a line now and then. */
const EVERY_MS = { terminal: 100, file: 10_000 };

/** Shows on standard error how far a long job has come. */
export class Progress implements Disposable {
  readonly #what: string;
  readonly #end: number;
  readonly #terminal = Deno.stderr.isTerminal();
  #shownAt = performance.now();
  #drawn = false;

  constructor(what: string, end: number) {
    this.#what = what;
    this.#end = end;
  }

  at = (offset: number): void => {
    if (performance.now() - this.#shownAt < EVERY_MS[this.#terminal ? "terminal" : "file"]) return;
    this.#shownAt = performance.now();
    const percent = Math.floor(100 * offset / this.#end);
    const line = `${this.#what}: offset ${offset} of ${this.#end} (${percent}%)`;
    if (this.#terminal) this.#draw(line);
    else note(line);
  };

  [Symbol.dispose](): void {
    if (this.#drawn) this.#draw("");
  }

  #draw(line: string): void {
    this.#drawn = true;
    Deno.stderr.writeSync(new TextEncoder().encode(`\r${line}\x1b[K`));
  }
}
