/** With more readers than this the broker is busy enough, and gains nothing by working ahead. */
const MOST = 4;

/** A reader that has not come back by then has probably left. */
const KEEP_MS = 2000;

interface Early<T> {
  made: Promise<T | undefined>;
  timer: ReturnType<typeof setTimeout>;
}

/** Whoever pages through history will ask for the next page, so that is made while it reads this one. */
export class ReadAhead<T> {
  readonly #early = new Map<string, Early<T>>();

  begin(name: string, make: () => Promise<T>): void {
    if (this.#early.size >= MOST || this.#early.has(name)) return;
    const timer = setTimeout(() => this.take(name), KEEP_MS);
    Deno.unrefTimer(timer);
    // Whoever asks for it meets the failure again, by itself.
    this.#early.set(name, { made: make().catch(() => undefined), timer });
  }

  /** What was begun under this name, if anything was. */
  take(name: string): Promise<T | undefined> | undefined {
    const early = this.#early.get(name);
    this.#early.delete(name);
    clearTimeout(early?.timer);
    return early?.made;
  }

  clear(): void {
    for (const name of this.#early.keys()) this.take(name);
  }
}
