import { decodeWith, encodeWith } from "../../protocol/bare.ts";
import type { TopicStorage } from "./storage.ts";

const SCHEMA = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  CREATE TABLE IF NOT EXISTS events (
    place INTEGER PRIMARY KEY,
    topic TEXT NOT NULL,
    id TEXT NOT NULL,
    event BLOB NOT NULL,
    blocks BLOB NOT NULL,
    unsent INTEGER NOT NULL,
    UNIQUE (topic, id)
  ) STRICT`;

/** Keeps topics in one SQLite file, in Node and Deno. Several processes may share it. */
export function fileStorage(path: string): TopicStorage {
  // deno-lint-ignore require-await -- a failure to open must reject, not throw.
  return async (topic) => {
    // Not an import, so that a bundle for browsers never meets it.
    const { DatabaseSync } = globalThis.process.getBuiltinModule("node:sqlite");
    const db = new DatabaseSync(path, { timeout: 10_000 });
    db.exec(SCHEMA);
    const select = db.prepare("SELECT * FROM events WHERE topic = ? ORDER BY place");
    const insert = db.prepare("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?)");
    const markSent = db.prepare("UPDATE events SET unsent = 0 WHERE topic = ? AND id = ?");
    const remove = db.prepare("DELETE FROM events WHERE topic = ? AND id = ? AND NOT unsent");
    return {
      load: () =>
        Promise.try(() =>
          select.all(topic).map((row) => ({
            id: row.id as string,
            event: row.event as Uint8Array,
            blocks: decodeWith(row.blocks as Uint8Array, (r) => r.list(() => r.bytes())),
            unsent: row.unsent === 1,
          }))
        ),
      write: ({ add, sent, forget }) =>
        Promise.try(() => {
          db.exec("BEGIN IMMEDIATE");
          try {
            for (const { id, event, blocks, unsent } of add) {
              const joined = encodeWith((w) => w.list(blocks, (_, block) => w.bytes(block)));
              insert.run(topic, id, event, joined, Number(unsent));
            }
            for (const id of sent) markSent.run(topic, id);
            for (const id of forget) remove.run(topic, id);
            db.exec("COMMIT");
          } finally {
            if (db.isTransaction) db.exec("ROLLBACK");
          }
        }),
      close: () => db.close(),
    };
  };
}
