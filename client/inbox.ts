/** The most text that may wait for one reader before the stream has to. */
const CAPACITY = 4 * 1024 * 1024;

/** Lines that have arrived for one subscription, and wait for its reader. */
export class Inbox<T> {
  #waiting: { line: T; size: number }[] = [];
  #size = 0;
  #failure: { error: unknown } | undefined;
  #filled = Promise.withResolvers<void>();
  #drained = Promise.withResolvers<void>();

  get full(): boolean {
    return this.#size > CAPACITY;
  }

  /** Resolves when the reader next runs out of lines, or leaves. */
  get drained(): Promise<void> {
    return this.#drained.promise;
  }

  put(line: T, size: number): void {
    this.#waiting.push({ line, size });
    this.#size += size;
    this.#filled.resolve();
  }

  /** Makes the reader throw, once it has taken the lines before. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.#filled.resolve();
  }

  async *read(signal: AbortSignal): AsyncGenerator<T, void> {
    const wake = () => this.#filled.resolve();
    signal.addEventListener("abort", wake);
    try {
      while (!signal.aborted) {
        for (const { line, size } of this.#waiting.splice(0)) {
          if (signal.aborted) return;
          this.#size -= size;
          yield line;
        }
        if (this.#waiting.length > 0 || signal.aborted) continue;
        if (this.#failure) throw this.#failure.error;
        this.#drained.resolve();
        this.#drained = Promise.withResolvers();
        this.#filled = Promise.withResolvers();
        await this.#filled.promise;
      }
    } finally {
      signal.removeEventListener("abort", wake);
      this.#drained.resolve();
    }
  }
}
