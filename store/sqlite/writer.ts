/** The thread that writes to SQLite, so that no slow fsync holds up the one that serves requests. */
import type { Statement } from "../database.ts";
import { release } from "../garbage.ts";
import { answer } from "../thread.ts";
import { Connection } from "./connection.ts";

/** Statements to commit as one, or other work. The answer is the milliseconds that it took. */
export interface WriterJob {
  path: string;
  work: Statement[] | "checkpoint" | "close";
}

let connection: Connection | undefined;

answer(({ path, work }: WriterJob) => {
  const start = performance.now();
  if (work === "close") connection?.database.close();
  else if (work === "checkpoint") open(path).database.exec("PRAGMA wal_checkpoint");
  else commit(open(path), work);
  return { value: performance.now() - start };
});

function commit(connection: Connection, statements: Statement[]): void {
  connection.commit(statements);
  // These are this thread's own copies, and it makes too little other garbage to collect them soon.
  for (const { params } of statements) {
    for (const value of params) if (value instanceof Uint8Array) release(value.buffer);
  }
}

function open(path: string): Connection {
  if (connection) return connection;
  const opened = new Connection(path);
  // Index pages are rewritten by batch after batch; a longer WAL copies each of them home less often.
  opened.database.exec("PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864");
  opened.database.exec("PRAGMA cache_size = -16000");
  return connection = opened;
}
