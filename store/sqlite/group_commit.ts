import type { Statement } from "../database.ts";
import { Thread } from "../thread.ts";
import type { WriterJob } from "./writer.ts";

interface Commit {
  statements: Statement[];
  done: PromiseWithResolvers<void>;
}

/** A commit with more statements than this goes alone, so that no small one waits for its fsync. */
const SMALL_STATEMENTS = 12;

/** Feeds the writer. Small commits that wait together, of any tenants, share one fsync. */
export class GroupCommit {
  readonly #path: string;
  readonly #thread = new Thread<WriterJob, void>(() =>
    new Worker(new URL("./writer.ts", import.meta.url), { type: "module" })
  );
  readonly #small: Commit[] = [];
  readonly #large: Commit[] = [];
  #running?: Promise<void>;

  constructor(path: string) {
    this.#path = path;
  }

  commit(statements: Statement[]): Promise<void> {
    const done = Promise.withResolvers<void>();
    (statements.length > SMALL_STATEMENTS ? this.#large : this.#small).push({ statements, done });
    this.#running ??= this.#run();
    return done.promise;
  }

  async close(): Promise<void> {
    await this.#running;
    await this.#thread.run({ path: this.#path }).finally(() => this.#thread.stop());
  }

  async #run(): Promise<void> {
    while (this.#small.length + this.#large.length > 0) {
      if (this.#small.length > 0) await this.#write(this.#small.splice(0));
      if (this.#large.length > 0) await this.#write(this.#large.splice(0, 1));
    }
    this.#running = undefined;
  }

  /** A failure is the disk's or the thread's, and so it is the whole group's. */
  async #write(group: Commit[]): Promise<void> {
    try {
      await this.#thread.run({
        path: this.#path,
        statements: group.flatMap((one) => one.statements),
      });
      for (const { done } of group) done.resolve();
    } catch (error) {
      for (const { done } of group) done.reject(error);
    }
  }
}
