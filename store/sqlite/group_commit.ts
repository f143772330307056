import { setImmediate } from "node:timers/promises";
import type { Statement } from "../database.ts";
import { Thread } from "../thread.ts";
import type { Connection } from "./connection.ts";
import type { WriterJob } from "./writer.ts";

interface Commit {
  statements: Statement[];
  done: PromiseWithResolvers<void>;
}

/** A commit with more statements than this goes alone, so that no small one waits for its fsync. */
const SMALL_STATEMENTS = 12;

/**
 * On a quick disk, sending a commit of a few rows to the writer takes as long as making it. So
 * when nothing else waits it is made on the spot, once `after` in a row have each been this quick.
 * After every so many, the writer copies the WAL home.
 */
const LONE = { values: 128, bytes: 16 * 1024, quickMs: 1, after: 8, checkpointEvery: 384 };

const LARGE_BYTES = 256 * 1024;

/** Feeds the writer. Small commits that wait together, of any tenants, share one fsync. */
export class GroupCommit {
  readonly #path: string;
  readonly #here: Connection;
  readonly #thread = new Thread<WriterJob, number>(new URL("./writer.ts", import.meta.url));
  readonly #small: Commit[] = [];
  readonly #large: Commit[] = [];
  #running?: Promise<void>;
  /** How many commits in a row have been quick. */
  #quick = 0;
  /** How many in a row have been lone. */
  #alone = 0;
  #madeHere = 0;
  #checkpointDue = false;

  /** @param here This thread's own connection to the file. */
  constructor(path: string, here: Connection) {
    this.#path = path;
    this.#here = here;
    here.database.exec("PRAGMA wal_autocheckpoint = 0");
  }

  commit(statements: Statement[]): Promise<void> {
    const done = Promise.withResolvers<void>();
    (statements.length > SMALL_STATEMENTS ? this.#large : this.#small).push({ statements, done });
    this.#running ??= this.#run();
    return done.promise;
  }

  /** Has the writer copy the WAL home after the small commits that are waiting. */
  checkpoint(): void {
    this.#checkpointDue = true;
    this.#running ??= this.#run();
  }

  async close(): Promise<void> {
    await this.#running;
    await this.#ask("close").finally(() => this.#thread.stop());
  }

  async #run(): Promise<void> {
    while (this.#small.length + this.#large.length > 0 || this.#checkpointDue) {
      // Under load, others come within one round of the event loop.
      if (this.#isLone() && this.#shouldLook()) await setImmediate();
      const lone = this.#isLone();
      this.#alone = lone ? this.#alone + 1 : 0;
      if (this.#small.length > 0) await this.#write(this.#small.splice(0), lone);
      if (this.#checkpointDue) {
        this.#checkpointDue = false;
        // The WAL is left as it was, and the next commit reports whatever is wrong.
        await this.#ask("checkpoint").catch(() => {});
      }
      if (this.#large.length > 0) await this.#write(this.#large.splice(0, 1), false);
    }
    this.#running = undefined;
  }

  /** After many looks that found no one, only every so many commits take the time for another. */
  #shouldLook(): boolean {
    return this.#alone < LONE.after || this.#alone % LONE.after === 0;
  }

  #isLone(): boolean {
    if (this.#quick < LONE.after) return false;
    if (this.#small.length !== 1 || this.#large.length > 0) return false;
    let [values, bytes] = [0, 0];
    for (const { params } of this.#small[0].statements) {
      if ((values += params.length) > LONE.values) return false;
      for (const value of params) if (value && typeof value !== "number") bytes += value.length;
    }
    return bytes <= LONE.bytes;
  }

  /** A failure is the disk's or the thread's, and so it is the whole group's. */
  async #write(group: Commit[], here: boolean): Promise<void> {
    const statements = group.flatMap((one) => one.statements);
    try {
      const tookMs = here ? this.#commitHere(statements) : await this.#ask(statements);
      this.#quick = tookMs < LONE.quickMs ? this.#quick + 1 : 0;
      for (const { done } of group) done.resolve();
    } catch (error) {
      for (const { done } of group) done.reject(error);
    }
  }

  #commitHere(statements: Statement[]): number {
    const start = performance.now();
    this.#here.commit(statements);
    if (++this.#madeHere % LONE.checkpointEvery === 0) this.#checkpointDue = true;
    return performance.now() - start;
  }

  async #ask(work: WriterJob["work"]): Promise<number> {
    const transfer = Array.isArray(work) ? copyLargeValues(work) : [];
    return await this.#thread.run({ path: this.#path, work }, transfer);
  }
}

/** A message copies bytes twice, so large values are copied once here and then moved. */
function copyLargeValues(statements: Statement[]): ArrayBuffer[] {
  const buffers: ArrayBuffer[] = [];
  for (const { params } of statements) {
    params.forEach((value, index) => {
      if (!(value instanceof Uint8Array) || value.length < LARGE_BYTES) return;
      buffers.push((params[index] = new Uint8Array(value)).buffer);
    });
  }
  return buffers;
}
