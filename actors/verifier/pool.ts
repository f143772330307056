import { Refusal } from "../../protocol/errors.ts";
import type { LogRecord } from "../../protocol/log/record.ts";
import { release } from "../../store/garbage.ts";
import { Thread } from "../../store/thread.ts";
import type { NamedRegistry } from "../registries.ts";
import { Checker, type Task, type TaskResult } from "./checker.ts";
import { type Entry, isRejection, type Rejection } from "./entry.ts";
import { pack } from "./pack.ts";

/** A job is long enough to be worth a message, and short enough not to keep others waiting. */
const JOB = { records: 64, bytes: 256 * 1024 };

/** With a job in hand and one waiting, a worker never idles while the main thread is busy. */
const JOBS_PER_WORKER = 2;

/**
 * A message to a worker and back costs more than checking one small record. So that is done on the
 * spot, unless another came this recently.
 */
const LONE = { bytes: 16 * 1024, afterMs: 0.2 };

const MAX_WAITING_TASKS = 8192;

/** A line of junk has two bytes, and its refusal takes a thousand: bodies alone do not bound memory. */
const MAX_BULK_TASKS = 512;

/** What a request's records are checked against. */
export interface VerifyContext {
  tenant?: string;
  registry: NamedRegistry;
  /** The public keys with these ids, as far as the tenant has them. */
  findKeys(tenant: string, keyIds: string[]): Promise<Map<string, Uint8Array>>;
}

interface Waiting {
  task: Task;
  result: PromiseWithResolvers<TaskResult>;
}

/** Spreads the checks of check.ts, which are most of a broker's work, over the cores. */
export class VerifierPool {
  readonly #threads: Thread<Task[], TaskResult[]>[];
  /** Requests that fit in one job do not wait behind those that need many. */
  readonly #small: Waiting[] = [];
  readonly #bulk: Waiting[] = [];
  #bulkTurn = false;
  readonly #here = new Checker();
  #loneFrom = 0;
  readonly #unshared = new WeakSet<ArrayBufferLike>();

  readonly #sparing: () => boolean;

  /** @param sparing While it is true, large requests leave one core to everything else. */
  constructor(size: number, sparing: () => boolean = () => false) {
    this.#sparing = sparing;
    const module = new URL("./worker.ts", import.meta.url);
    this.#threads = Array.from({ length: size }, () => new Thread(module));
  }

  /** Checks each record. The results are in the same order. */
  async verify(records: LogRecord[], context: VerifyContext): Promise<(Entry | Rejection)[]> {
    const crowded = records.length > JOB.records && this.#bulk.length >= MAX_BULK_TASKS;
    if (crowded || this.#small.length + this.#bulk.length >= MAX_WAITING_TASKS) {
      throw new Refusal("overloaded", "Too many signatures are waiting to be checked; try again.");
    }
    if (records.length === 1 && records[0].body.length <= LONE.bytes) {
      const queue = performance.now() < this.#loneFrom ? this.#small : undefined;
      const checked = this.#verify(records, context, queue);
      this.#loneFrom = performance.now() + LONE.afterMs;
      return await checked;
    }
    const parts = [...inJobs(records)];
    const queue = parts.length > 1 ? this.#bulk : this.#small;
    return (await Promise.all(parts.map((part) => this.#verify(part, context, queue)))).flat();
  }

  /** Frees these entries' bodies, if that is worth it and no other request's lie beside them. */
  release(entries: readonly Entry[]): void {
    for (const { body } of entries) if (this.#unshared.delete(body.buffer)) release(body.buffer);
  }

  stop(): void {
    for (const { result } of [...this.#small.splice(0), ...this.#bulk.splice(0)]) {
      result.reject(failed());
    }
    for (const thread of this.#threads) thread.stop();
  }

  /** A checker is first asked with no more than the records, and then again with what it lacked. */
  async #verify(records: LogRecord[], context: VerifyContext, queue?: Waiting[]) {
    const sooner = queue && this.#small;
    const { digest, registry: { source } } = context.registry;
    const task: Task = { records, tenant: context.tenant, registry: digest };
    const results = await this.#run(task, queue) ??
      (await this.#run({ ...task, source }, sooner))!;

    const strangers = results.map(strangerIn);
    if (!strangers.some(Boolean)) return results;
    const keys = new Map<string, Uint8Array>();
    const byTenant = Map.groupBy(strangers.filter((one) => !!one), ({ tenant }) => tenant);
    for (const [tenant, ofTenant] of byTenant) {
      const found = await context.findKeys(tenant, ofTenant.map(({ keyId }) => keyId));
      for (const [keyId, key] of found) keys.set(`${tenant} ${keyId}`, key);
    }
    if (keys.size === 0) return results;
    const again = records.filter((_, index) => strangers[index]);
    const second = (await this.#run({ ...task, records: again, source, keys }, sooner))!;
    return results.map((checked, index) => strangers[index] ? second.shift()! : checked);
  }

  #run(task: Task, queue?: Waiting[]): TaskResult | Promise<TaskResult> {
    if (!queue) return this.#runHere(task);
    const result = Promise.withResolvers<TaskResult>();
    queue.push({ task, result });
    this.#dispatch();
    return result.promise;
  }

  #runHere(task: Task): TaskResult {
    const results = this.#here.run(task);
    // A body may be a view of a much larger buffer, all of which would be copied to the writer.
    if (results && !isRejection(results[0])) pack([results[0]], "body");
    return results;
  }

  #dispatch(): void {
    while (this.#small.length + this.#bulk.length > 0) {
      const spare = this.#threads.length > 1 && this.#sparing() ? this.#threads[0] : undefined;
      const thread = this.#threads
        .filter((thread) => thread !== spare || this.#small.length > 0)
        .reduce((best, next) => next.load < best.load ? next : best);
      if (thread.load >= JOBS_PER_WORKER) return;
      this.#send(thread, this.#nextJob(thread === spare));
    }
  }

  /** Takes turns between one bulk task and as many small ones as make a job. */
  #nextJob(onlySmall: boolean): Waiting[] {
    this.#bulkTurn = !onlySmall && this.#bulk.length > 0 &&
      (this.#small.length === 0 || !this.#bulkTurn);
    if (this.#bulkTurn) return this.#bulk.splice(0, 1);
    const [job] = inJobs(this.#small, ({ task }) => task.records);
    return this.#small.splice(0, job.length);
  }

  async #send(thread: Thread<Task[], TaskResult[]>, job: Waiting[]): Promise<void> {
    const tasks = job.map(({ task }) => ({
      ...task,
      records: task.records.map((record) => ({ ...record })),
    }));
    try {
      const results = await thread.run(tasks, [
        pack(tasks.flatMap((task) => task.records), "body"),
      ]);
      const entry = job.length === 1 && results[0]?.find((one) => !isRejection(one));
      if (entry) this.#unshared.add((entry as Entry).body.buffer);
      job.forEach(({ result }, index) => result.resolve(results[index]));
    } catch (cause) {
      for (const { result } of job) result.reject(failed(cause));
    }
    this.#dispatch();
  }
}

/** Cuts a list into runs that hold about a job's worth of records. */
function* inJobs<T>(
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

/** The signer of a record that failed only because the worker did not have that key. */
function strangerIn(checked: Entry | Rejection): { tenant: string; keyId: string } | undefined {
  if (!isRejection(checked) || checked.problem.code !== "unresolvable_delegation") return undefined;
  const { tenant, keyId } = checked.suspect ?? {};
  return tenant && keyId ? { tenant, keyId } : undefined;
}

function failed(cause?: unknown): Refusal {
  return new Refusal("unavailable", "The records could not be checked; try again.", { cause });
}
