import { inPieces, placeholders, type Reader, type Statement } from "./database.ts";

/** Where a tenant's log ends. A tenant that does not exist has the offset 0. */
export interface Head {
  offset: number;
  /** Of the last batch. */
  hash: string | null;
  created_at: number;
  /** The latest record that changed anyone's authority. */
  keys_offset: number;
  /** The registry in force. */
  registry_offset: number;
  registry_digest: string | null;
  /** The node that was recorded last. */
  node_key_id: string | null;
  /** The last offset of each finished epoch. The first epoch is 1. */
  forks: number[];
  /** What the latest `horizon` record says: how far the leader may have removed records, */
  released: number;
  /** the time before which every envelope among them occurred, */
  released_before: number;
  /** and how far it has finished removing them. */
  swept: number;
  /** Outside the log: this store has whole batches only after this offset. */
  horizon: number;
}

/** The epoch in which a log now is. */
export function epochOf(head: Pick<Head, "forks">): number {
  return head.forks.length + 1;
}

/** The epoch in which an offset of the log was written. */
export function epochAt(head: Head, offset: number): number {
  return head.forks.filter((fork) => fork < offset).length + 1;
}

const EMPTY: Head = {
  offset: 0,
  hash: null,
  created_at: 0,
  keys_offset: 0,
  registry_offset: 0,
  registry_digest: null,
  node_key_id: null,
  forks: [],
  released: 0,
  released_before: 0,
  swept: 0,
  horizon: 0,
};
const FIELDS = Object.keys(EMPTY) as (keyof Head)[];
const COLUMNS = FIELDS.map((field) => `"${field}"`);
const SELECT = `SELECT ${COLUMNS} FROM tenants WHERE tenant = ?`;
const UPSERT = `INSERT INTO tenants (tenant, ${COLUMNS}) VALUES (?${", ?".repeat(FIELDS.length)})
  ON CONFLICT (tenant) DO UPDATE SET ${COLUMNS.map((column) => `${column} = excluded.${column}`)}`;

export async function readHead(reader: Reader, tenant: string): Promise<Head> {
  const [row] = await reader.all<Head & { forks: string }>(SELECT, [tenant]);
  return row ? { ...row, forks: JSON.parse(row.forks) } : { ...EMPTY };
}

export function writeHead(tenant: string, head: Head): Statement {
  const values = FIELDS.map((field) =>
    field === "forks" ? JSON.stringify(head.forks) : head[field]
  );
  return { sql: UPSERT, params: [tenant, ...values] };
}

/** The names of the tenants, sorted. */
export async function listTenants(reader: Reader): Promise<string[]> {
  const rows = await reader.all<{ tenant: string }>("SELECT tenant FROM tenants ORDER BY 1", []);
  return rows.map((row) => row.tenant);
}

/** Those of these names that are tenants. */
export async function existingTenants(reader: Reader, names: string[]): Promise<Set<string>> {
  const existing = new Set<string>();
  for (const piece of inPieces(names)) {
    const sql = `SELECT tenant FROM tenants WHERE tenant IN ${placeholders(piece.length)}`;
    for (const { tenant } of await reader.all<{ tenant: string }>(sql, piece)) existing.add(tenant);
  }
  return existing;
}
