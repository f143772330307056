/** Logs that this store holds without leading them. */
import type { Reader, Statement } from "./database.ts";

/**
 * `following`: another broker writes it. `replaced`: this one did, until another was promoted.
 * `loading`: it is being built, and is not yet fit to be read.
 */
export type CopyState = "following" | "replaced" | "loading";

/** Every table with a `tenant` column, but for `copies` itself. */
export const TENANT_TABLES: readonly string[] = [
  "tenants",
  "batches",
  "records",
  "envelopes",
  "keys",
  "grants",
  "usage",
  "signers",
  "conductors",
  "interactions",
  "blocks",
  "topics",
  "commits",
  "consumers",
  "acknowledged",
  "leased",
  "bridges",
  "followers",
  "kept",
  "counters",
  "progress",
  "block_uses",
  "loose_blocks",
];

export async function readCopies(reader: Reader): Promise<Map<string, CopyState>> {
  const sql = "SELECT tenant, state FROM copies";
  const rows = await reader.all<{ tenant: string; state: CopyState }>(sql, []);
  return new Map(rows.map(({ tenant, state }) => [tenant, state]));
}

/** With no state, the log becomes the store's own. */
export function writeCopy(tenant: string, state?: CopyState): Statement {
  if (!state) return { sql: "DELETE FROM copies WHERE tenant = ?", params: [tenant] };
  return {
    sql: `INSERT INTO copies (tenant, state) VALUES (?, ?)
          ON CONFLICT (tenant) DO UPDATE SET state = excluded.state`,
    params: [tenant, state],
  };
}

/** The statements that remove all of a tenant's rows. */
export function eraseTenant(tenant: string): Statement[] {
  return TENANT_TABLES.map((table) => ({
    sql: `DELETE FROM ${table} WHERE tenant = ?`,
    params: [tenant],
  }));
}
