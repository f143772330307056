import { Refusal } from "../../protocol/errors.ts";
import type { LogRecord } from "../../protocol/log/record.ts";
import { release } from "../../store/garbage.ts";
import type { NamedRegistry } from "../registries.ts";
import { Checker, type Task, type TaskResult } from "./checker.ts";
import { Dispatcher, inJobs, JOB, type Size } from "./dispatcher.ts";
import { type Entry, isRejection, type Rejection } from "./entry.ts";
import { pack } from "./pack.ts";

/**
 * A message to a worker and back costs more than checking one small record. So that is done on the
 * spot, unless another came this recently.
 */
const LONE = { bytes: 16 * 1024, afterMs: 0.2 };

/** Beyond this, checking a record costs more than receiving it. */
const SINGLE_BYTES = 4096;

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

/** Spreads the checks of check.ts, which are most of a broker's work, over the cores. */
export class VerifierPool {
  readonly #workers: Dispatcher;
  readonly #here = new Checker();
  #loneFrom = 0;

  /** @param sparing While it is true, large requests leave one core to everything else. */
  constructor(size: number, sparing: () => boolean = () => false) {
    this.#workers = new Dispatcher(size, sparing);
  }

  /** Checks each record. The results are in the same order. */
  async verify(records: LogRecord[], context: VerifyContext): Promise<(Entry | Rejection)[]> {
    const crowded = records.length > JOB.records &&
      this.#workers.waiting(["bulk"]) >= MAX_BULK_TASKS;
    if (crowded || this.#workers.waiting() >= MAX_WAITING_TASKS) {
      throw new Refusal("overloaded", "Too many signatures are waiting to be checked; try again.");
    }
    if (records.length === 1 && records[0].body.length <= LONE.bytes) {
      const size = records[0].body.length <= SINGLE_BYTES ? "single" : "small";
      const lone = performance.now() >= this.#loneFrom;
      const checked = this.#verify(records, context, lone ? undefined : size);
      this.#loneFrom = performance.now() + LONE.afterMs;
      return await checked;
    }
    const parts = [...inJobs(records)];
    const size = parts.length > 1 ? "bulk" : "small";
    return (await Promise.all(parts.map((part) => this.#verify(part, context, size)))).flat();
  }

  /** Frees these entries' bodies, if that is worth it and no other request's lie beside them. */
  release(entries: readonly Entry[]): void {
    for (const { body } of entries) {
      if (this.#workers.unshared.delete(body.buffer)) release(body.buffer);
    }
  }

  stop(): void {
    this.#workers.stop();
  }

  /** A checker is first asked with no more than the records, and then again with what it lacked. */
  async #verify(records: LogRecord[], context: VerifyContext, size?: Size) {
    const sooner = size === "bulk" ? "small" : size;
    const { digest, registry: { source } } = context.registry;
    const task: Task = { records, tenant: context.tenant, registry: digest };
    const results = await this.#run(task, size) ??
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

  #run(task: Task, size?: Size): TaskResult | Promise<TaskResult> {
    return size ? this.#workers.run(task, size) : this.#runHere(task);
  }

  #runHere(task: Task): TaskResult {
    const results = this.#here.run(task);
    // A body may be a view of a much larger buffer, all of which would be copied to the writer.
    if (results && !isRejection(results[0])) pack([results[0]], "body");
    return results;
  }
}

/** The signer of a record that failed only because the worker did not have that key. */
function strangerIn(checked: Entry | Rejection): { tenant: string; keyId: string } | undefined {
  if (!isRejection(checked) || checked.problem.code !== "unresolvable_delegation") return undefined;
  const { tenant, keyId } = checked.suspect ?? {};
  return tenant && keyId ? { tenant, keyId } : undefined;
}
