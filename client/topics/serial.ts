/** Runs tasks one at a time, in the order given. One that fails does not stop the next. */
export class Serial {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Resolves when every task given so far has ended. */
  async settled(): Promise<void> {
    await this.#last;
  }
}
