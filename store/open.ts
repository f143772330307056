import type { Database } from "./database.ts";
import { openSqlite } from "./sqlite/mod.ts";

/** Where a broker keeps its logs. */
export interface StoreOptions {
  /** A folder for SQLite: `./countersign-data` by default. */
  data?: string;
  /** A `postgres://` URL to use instead of the folder. Any number of brokers may share it. */
  store?: string;
}

/** Opens a store, and brings its schema up to date. */
export async function openStore(options: StoreOptions): Promise<Database> {
  const { data = "./countersign-data", store } = options;
  if (store === undefined) return openSqlite(data);
  const { openPostgres } = await import("./postgres/mod.ts");
  return await openPostgres(store);
}
