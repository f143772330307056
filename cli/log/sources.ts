/** Where an export's bytes come from: a file, a running broker, or a store that none is serving. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { NodeKey } from "../../actors/node_key.ts";
import { requireAboveHorizon } from "../../actors/reader/cursor.ts";
import { exportLog } from "../../actors/replay/export.ts";
import type { Connection } from "../../client/connection.ts";
import type { Database } from "../../store/database.ts";
import { readCopies } from "../../store/copies.ts";
import { readHead } from "../../store/head.ts";
import { openStore } from "../../store/open.ts";
import { DATABASE_FILE } from "../../store/sqlite/mod.ts";
import { View } from "../../store/view.ts";
import type { LogOptions } from "./options.ts";

export async function* fromFile(path: string): AsyncGenerator<Uint8Array> {
  using file = await Deno.open(path).catch(missingFile(path));
  if ((await file.stat()).isDirectory) throw new Error(`${path} is a folder, not an export file.`);
  while (true) {
    const chunk = new Uint8Array(256 * 1024);
    const length = await file.read(chunk);
    if (length === null) return;
    yield chunk.subarray(0, length);
  }
}

export async function* fromBroker(
  connection: Connection,
  tenant: string,
  after = 0,
): AsyncGenerator<Uint8Array> {
  const path = `/v1/tenants/${tenant}/export`;
  yield* (await connection.request("GET", path, { tenant, query: { after } })).body!;
}

export async function* fromStore(
  database: Database,
  tenant: string,
  after = 0,
): AsyncGenerator<Uint8Array> {
  const head = await readHead(database, tenant);
  if (head.offset === 0) throw new Error(`The store has no tenant ${tenant}.`);
  if ((await readCopies(database)).get(tenant) === "loading") {
    throw new Error(`The store's copy of ${tenant} was never finished; restore or follow again.`);
  }
  if (after > head.offset) throw new Error(`--after is past the end, which is ${head.offset}.`);
  if (after > 0) requireAboveHorizon(head, after);
  const [view, node] = [new View(database, tenant), await NodeKey.open(database)];
  yield* exportLog({ view, head, node, now: Date.now() }, after, head.offset);
}

/** Opens a store that must be there already. */
export async function openExisting({ data, store }: LogOptions): Promise<Database> {
  if (store === undefined && !existsSync(join(data, DATABASE_FILE))) {
    throw new Error(`There is no store in ${data}.`);
  }
  return await openStore({ data, store }).catch((error) => {
    if (!/^Another process/.test(error.message)) throw error;
    throw new Error(`A broker is running on ${data}. Stop it first, or reach it with --url.`);
  });
}

/** For `catch`: says plainly that a file is not there. */
export function missingFile(path: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof Deno.errors.NotFound ? new Error(`There is no file at ${path}.`) : error;
  };
}
