/** A thread that checks records. All that it keeps is a cache of keys and registries. */
import { LRUCache } from "lru-cache";
import { Registry, type RegistrySource } from "../../protocol/envelope/registry.ts";
import type { LogRecord } from "../../protocol/log/record.ts";
import { answer } from "../../store/thread.ts";
import { check } from "./check.ts";
import { type Entry, isRejection, type Rejection } from "./entry.ts";
import { pack } from "./pack.ts";

/** Records of one request. */
export interface Task {
  records: LogRecord[];
  tenant?: string;
  /** The registry's digest. */
  registry: string;
  /** Sent after the worker has said that it lacks them. Keys are under `TENANT KEY_ID`. */
  source?: RegistrySource;
  keys?: Map<string, Uint8Array>;
}

/** A result for each record, or nothing if the worker lacks the registry. */
export type TaskResult = (Entry | Rejection)[] | undefined;

const registries = new LRUCache<string, Registry>({ max: 16 });
// A key's id is its hash, so these never go stale. Whether the key still has rights is not asked here.
const publicKeys = new LRUCache<string, Uint8Array>({ max: 20_000 });

answer((tasks: Task[]) => {
  const value = tasks.map(run);
  const entries = value.flat().filter((checked) => checked && !isRejection(checked)) as Entry[];
  // Topic events and blocks go back in the buffer that they came in; the rest were written anew.
  const { buffer } = tasks[0].records[0].body;
  const rewritten = entries.filter((entry) => entry.body.buffer !== buffer);
  return { value, transfer: [buffer as ArrayBuffer, pack(rewritten)] };
});

function run({ records, tenant, registry: digest, source, keys }: Task): TaskResult {
  if (source && !registries.has(digest)) registries.set(digest, new Registry(source));
  const registry = registries.get(digest);
  if (!registry) return undefined;
  for (const [name, key] of keys ?? []) publicKeys.set(name, key);
  const publicKey = (tenant: string, keyId: string) => publicKeys.get(`${tenant} ${keyId}`);
  return records.map((record) => check(record, { tenant, registry, publicKey }));
}
