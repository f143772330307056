import { LRUCache } from "lru-cache";
import { Registry, type RegistrySource } from "../../protocol/envelope/registry.ts";
import type { LogRecord } from "../../protocol/log/record.ts";
import { check } from "./check.ts";
import type { Entry, Rejection } from "./entry.ts";

/** Records of one request. */
export interface Task {
  records: LogRecord[];
  tenant?: string;
  /** The registry's digest. */
  registry: string;
  /** Sent after the checker has said that it lacks them. Keys are under `TENANT KEY_ID`. */
  source?: RegistrySource;
  keys?: Map<string, Uint8Array>;
}

/** A result for each record, or nothing if the checker lacks the registry. */
export type TaskResult = (Entry | Rejection)[] | undefined;

/** Runs tasks on one thread. All that it keeps is a cache of keys and registries. */
export class Checker {
  readonly #registries = new LRUCache<string, Registry>({ max: 16 });
  /** A key's id is its hash, so these never go stale. Whether it still has rights is not asked here. */
  readonly #publicKeys = new LRUCache<string, Uint8Array>({ max: 20_000 });

  run({ records, tenant, registry: digest, source, keys }: Task): TaskResult {
    const registries = this.#registries;
    if (source && !registries.has(digest)) registries.set(digest, new Registry(source));
    const registry = registries.get(digest);
    if (!registry) return undefined;
    for (const [name, key] of keys ?? []) this.#publicKeys.set(name, key);
    const publicKey = (tenant: string, keyId: string) => this.#publicKeys.get(`${tenant} ${keyId}`);
    return records.map((record) => check(record, { tenant, registry, publicKey }));
  }
}
