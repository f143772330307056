/** The thread that writes to SQLite, so that no fsync holds up the one that serves requests. */
import type { Statement } from "../database.ts";
import { release } from "../garbage.ts";
import { answer } from "../thread.ts";
import { Connection } from "./connection.ts";

/** Statements to commit as one; with none, the file is closed. The answer is the time taken. */
export interface WriterJob {
  path: string;
  statements?: Statement[];
}

let connection: Connection | undefined;

answer(({ path, statements }: WriterJob) => {
  if (!statements) {
    connection?.database.close();
    return { value: 0 };
  }
  const tookMs = (connection ??= connect(path)).commit(statements);
  // These are this thread's own copies, and it makes too little other garbage to collect them soon.
  for (const { params } of statements) {
    for (const value of params) if (value instanceof Uint8Array) release(value.buffer);
  }
  return { value: tookMs };
});

function connect(path: string): Connection {
  const opened = new Connection(path);
  // Index pages are rewritten by batch after batch; a longer WAL copies each of them home less often.
  opened.database.exec("PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864");
  opened.database.exec("PRAGMA cache_size = -16000");
  return opened;
}
