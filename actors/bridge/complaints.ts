import { LRUCache } from "lru-cache";
import type { Logger } from "../logger.ts";

/** Logs the trouble that the bridge meets each time it tries again, without saying it each time. */
export class Complaints {
  readonly #log: Logger;
  readonly #said = new LRUCache<string, true>({ max: 1000, ttl: 10 * 60_000 });

  constructor(log: Logger) {
    this.#log = log;
  }

  warn(message: string): void {
    if (this.#isNew(message)) this.#log.warn(message);
  }

  /** For what only an operator can cure. */
  error(message: string): void {
    if (this.#isNew(message)) this.#log.error(message);
  }

  /** Lets everything be said again. */
  forget(): void {
    this.#said.clear();
  }

  #isNew(message: string): boolean {
    if (this.#said.has(message)) return false;
    this.#said.set(message, true);
    return true;
  }
}
