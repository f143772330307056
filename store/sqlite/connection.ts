import { DatabaseSync, type StatementSync } from "node:sqlite";
import { LRUCache } from "lru-cache";
import type { Bodies, Statement } from "../database.ts";

/** Deno has this method of Node's, but its types lack it. */
interface Arrays {
  setReturnArrays(enabled: boolean): void;
}

/** A connection to the file, with the statements that it has prepared. */
export class Connection {
  readonly database: DatabaseSync;
  readonly #prepared = new LRUCache<string, { statement: StatementSync; columns: string[] }>({
    max: 500,
    memoMethod: (sql) => {
      const statement = this.database.prepare(tuned(sql));
      (statement as StatementSync & Arrays).setReturnArrays(true);
      return { statement, columns: statement.columns().map(({ name }) => name) };
    },
  });

  constructor(path: string, options: { readOnly?: boolean } = {}) {
    this.database = new DatabaseSync(path, { ...options, timeout: 5000 });
    this.database.exec("PRAGMA synchronous = FULL; PRAGMA cache_size = -8000");
  }

  /** The driver's own objects are slow both to make and to read, so these are made from arrays. */
  all<Row>({ sql, params }: Statement): Row[] {
    const { statement, columns } = this.#prepared.memo(sql);
    return statement.all(...params).map((values) => {
      const row: Record<string, unknown> = {};
      for (let index = 0; index < columns.length; index++) row[columns[index]] = values[index];
      return row as Row;
    });
  }

  /** Making a buffer costs more than reading a short row, so these bodies come in one. */
  bodies({ sql, params }: Statement): Bodies {
    const [{ ids, sizes, bytes }] = this.all<{ ids: string; sizes: string; bytes: Uint8Array }>({
      sql: `SELECT json_group_array(id) AS ids, json_group_array(octet_length(body)) AS sizes,
        CAST(group_concat(body, '') AS BLOB) AS bytes FROM (${sql})`,
      params,
    });
    const { buffer, byteOffset } = bytes ?? new Uint8Array();
    let end = byteOffset;
    const cut = (size: number) => new Uint8Array(buffer, (end += size) - size, size);
    return { ids: JSON.parse(ids), bodies: JSON.parse(sizes).map(cut) };
  }

  commit(statements: readonly Statement[]): void {
    this.atomically(() => {
      for (const { sql, params } of statements) this.#prepared.memo(sql).statement.run(...params);
    });
  }

  /** Commits all that `work` does, or nothing. */
  atomically(work: () => void): void {
    this.#prepared.memo("BEGIN IMMEDIATE").statement.run();
    try {
      work();
      this.#prepared.memo("COMMIT").statement.run();
    } finally {
      // After some errors, such as a full disk, SQLite has rolled back by itself.
      if (this.database.isTransaction) this.database.exec("ROLLBACK");
    }
  }
}

/** The same statement, without two costs that SQLite would add. */
function tuned(sql: string): string {
  return sql
    // It plans a statement anew whenever a bare parameter is bound to its LIMIT.
    .replaceAll("LIMIT ?", "LIMIT 0 + ?")
    // It copies every page that an insert touches, to undo that alone. Here a failure undoes all.
    .replace(/^INSERT/, "INSERT OR ROLLBACK");
}
