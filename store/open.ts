import type { Database } from "./database.ts";
import { openSqlite } from "./sqlite/mod.ts";

/** Where a broker keeps its logs. */
export interface StoreOptions {
  /** A folder for SQLite: `./countersign-data` by default. */
  data?: string;
}

export function openStore({ data = "./countersign-data" }: StoreOptions): Promise<Database> {
  return Promise.try(openSqlite, data);
}
