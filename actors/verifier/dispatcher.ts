import { Refusal } from "../../protocol/errors.ts";
import type { LogRecord } from "../../protocol/log/record.ts";
import { Thread } from "../../store/thread.ts";
import type { Task, TaskResult } from "./checker.ts";
import { type Entry, isRejection } from "./entry.ts";
import { pack } from "./pack.ts";

/** A job is long enough to be worth a message, and short enough not to keep others waiting. */
export const JOB = { records: 64, bytes: 256 * 1024 };

/** With a job in hand and one waiting, a worker never idles while the main thread is busy. */
const JOBS_PER_WORKER = 2;

/** While some single records are being checked, others wait until they are this many. */
const GATHERED = 12;

/**
 * What a task is part of: a request of one short record, one that fits in a job, or one that needs
 * many. The three take turns, so that none waits behind all of another.
 */
export type Size = "single" | "small" | "bulk";

interface Waiting {
  task: Task;
  result: PromiseWithResolvers<TaskResult>;
}

const MODULE = new URL("./worker.ts", import.meta.url);

type Worker = Thread<Task[], TaskResult[]>;

/** Decides which worker checks what, and when. */
export class Dispatcher {
  /** The buffers that came back with only one task's bodies in them. */
  readonly unshared: WeakSet<ArrayBufferLike> = new WeakSet();
  readonly #workers: Worker[] = [new Thread(MODULE)];
  readonly #most: number;
  readonly #sparing: () => boolean;
  readonly #queues: Record<Size, Waiting[]> = { single: [], small: [], bulk: [] };
  /** The one that has waited longest for its turn comes first. */
  #turns: Size[] = ["single", "small", "bulk"];
  #singleJobs = 0;

  /**
   * @param workers Each takes tens of megabytes, so all but the first start when there is work for them.
   * @param sparing While it is true, large requests leave one core to everything else.
   */
  constructor(workers: number, sparing: () => boolean) {
    this.#most = workers;
    this.#sparing = sparing;
  }

  /** How many tasks of these sizes have yet to go to a worker. */
  waiting(sizes: readonly Size[] = this.#turns): number {
    return sizes.reduce((sum, size) => sum + this.#queues[size].length, 0);
  }

  run(task: Task, size: Size): Promise<TaskResult> {
    const result = Promise.withResolvers<TaskResult>();
    this.#queues[size].push({ task, result });
    this.#dispatch();
    return result.promise;
  }

  stop(): void {
    for (const queue of Object.values(this.#queues)) fail(queue.splice(0));
    for (const worker of this.#workers) worker.stop();
  }

  #dispatch(): void {
    for (let load = 0; load < JOBS_PER_WORKER; load++) {
      for (const worker of this.#workers) {
        const size = worker.load === load && this.#turns.find((one) => this.#takes(worker, one));
        if (!size) continue;
        this.#turns = [...this.#turns.filter((other) => other !== size), size];
        this.#send(worker, size);
      }
      if (load === 0 && this.#turns.some((size) => this.#isForAny(size))) this.#hire();
    }
  }

  /** A worker takes a while to start, and is kept busy with nothing until it has. */
  #hire(): void {
    if (this.#workers.length >= this.#most) return;
    const worker: Worker = new Thread(MODULE);
    this.#workers.push(worker);
    const idling = Array.from({ length: JOBS_PER_WORKER }, () => worker.run([]));
    Promise.allSettled(idling).then(() => this.#dispatch());
  }

  #takes(worker: Worker, size: Size): boolean {
    const { length } = this.#queues[size];
    const first = worker === this.#workers[0];
    if (!this.#isForAny(size)) return first && length >= (this.#singleJobs > 0 ? GATHERED : 1);
    return size !== "bulk" || !first || this.#most === 1 || !this.#sparing();
  }

  /** A single record costs the main thread as much as its check, so one worker mostly keeps up. */
  #isForAny(size: Size): boolean {
    return this.#queues[size].length >= (size === "single" ? JOB.records : 1);
  }

  async #send(worker: Worker, size: Size): Promise<void> {
    const queue = this.#queues[size];
    const [fitting] = size === "bulk" ? [[queue[0]]] : inJobs(queue, ({ task }) => task.records);
    const job = queue.splice(0, fitting.length);
    const tasks = job.map(({ task }) => ({
      ...task,
      records: task.records.map((record) => ({ ...record })),
    }));
    if (size === "single") this.#singleJobs++;
    try {
      const bodies = pack(tasks.flatMap((task) => task.records), "body");
      const results = await worker.run(tasks, [bodies]);
      const entry = job.length === 1 && results[0]?.find((one) => !isRejection(one));
      if (entry) this.unshared.add((entry as Entry).body.buffer);
      job.forEach(({ result }, index) => result.resolve(results[index]));
    } catch (cause) {
      fail(job, cause);
    }
    if (size === "single") this.#singleJobs--;
    this.#dispatch();
  }
}

/** Cuts a list into runs that hold about a job's worth of records. */
export function* inJobs<T>(
  items: T[],
  recordsOf: (item: T) => LogRecord[] = (item) => [item as LogRecord],
): Generator<T[]> {
  for (let start = 0, end = 0; start < items.length; start = end) {
    let [count, bytes] = [0, 0];
    while (end < items.length && count < JOB.records && bytes < JOB.bytes) {
      for (const { body } of recordsOf(items[end++])) {
        [count, bytes] = [count + 1, bytes + body.length];
      }
    }
    yield items.slice(start, end);
  }
}

function fail(job: Waiting[], cause?: unknown): void {
  const detail = "The records could not be checked; try again.";
  for (const { result } of job) result.reject(new Refusal("unavailable", detail, { cause }));
}
