import { DatabaseSync, type StatementSync } from "node:sqlite";
import { LRUCache } from "lru-cache";

/** A connection to the file, with the statements that it has prepared. */
export class Connection {
  readonly database: DatabaseSync;
  readonly #prepared = new LRUCache<string, StatementSync>({
    max: 500,
    // SQLite plans a statement anew whenever a bare parameter is bound to its LIMIT.
    memoMethod: (sql) => this.database.prepare(sql.replaceAll("LIMIT ?", "LIMIT 0 + ?")),
  });

  constructor(path: string, options: { readOnly?: boolean } = {}) {
    this.database = new DatabaseSync(path, { ...options, timeout: 5000 });
    this.database.exec("PRAGMA synchronous = FULL; PRAGMA cache_size = -8000");
  }

  prepare(sql: string): StatementSync {
    return this.#prepared.memo(sql);
  }

  /** Commits all that `work` does, or nothing. */
  atomically(work: () => void): void {
    this.database.exec("BEGIN IMMEDIATE");
    try {
      work();
      this.database.exec("COMMIT");
    } finally {
      // After some errors, such as a full disk, SQLite has rolled back by itself.
      if (this.database.isTransaction) this.database.exec("ROLLBACK");
    }
  }
}
