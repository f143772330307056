import { existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Refusal } from "../../protocol/errors.ts";
import type { Bodies, Database, Reader, Statement, Value } from "../database.ts";
import { type Dialect, MIGRATIONS, pendingMigrations } from "../migrations.ts";
import { Connection } from "./connection.ts";
import { GroupCommit } from "./group_commit.ts";
import { declareStatistics } from "./statistics.ts";

const DIALECT: Dialect = { name: "sqlite", text: "TEXT", bytes: "BLOB", compact: "WITHOUT ROWID" };

/** Reads are synchronous. After this much of them, other requests get a turn. */
const TURN_MS = 0.5;

/** The name of the database within a data folder. */
export const DATABASE_FILE = "countersign.db";

/**
 * Opens the store in a folder, making both if need be.
 *
 * @throws {Error} If another process has it open, or a newer Countersign wrote it.
 */
export function openSqlite(folder: string): Database {
  using undo = new DisposableStack();
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const lock = undo.use(createPrivate(join(folder, "lock")));
  if (!lock.tryLockSync(true)) {
    throw new Error(
      `Another process is using ${folder}. Stop it, or choose another --data folder.`,
    );
  }
  const path = join(folder, DATABASE_FILE);
  // SQLite gives its other files the mode of this one.
  createPrivate(path).close();
  // A killed process may have left a commit that was written but never synced. It is about to be
  // readable, and could be acknowledged as a duplicate. A checkpoint would fail on a full disk.
  if (existsSync(`${path}-wal`)) undo.use(createPrivate(`${path}-wal`)).syncSync();
  try {
    const connection = new Connection(path);
    undo.defer(() => connection.database.close());
    migrate(connection);
    return new Sqlite(path, connection, undo.move());
  } catch (cause) {
    throw new Error(`Cannot open ${path}: ${(cause as Error).message}`, { cause });
  }
}

function createPrivate(path: string): Deno.FsFile {
  return Deno.openSync(path, { create: true, write: true, mode: 0o600 });
}

function migrate(connection: Connection): void {
  const { database } = connection;
  const version = database.prepare("PRAGMA user_version").get()!.user_version as number;
  const steps = pendingMigrations(version, DIALECT);
  database.exec("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL");
  if (steps.length > 0) {
    connection.atomically(() => {
      for (const step of steps) database.exec(step);
      declareStatistics(database);
      database.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    });
  }
}

class Sqlite implements Database {
  readonly #connection: Connection;
  readonly #resources: DisposableStack;
  readonly #writer: GroupCommit;
  /** The end of the queue for each lock. No other process can have the folder. */
  readonly #locks = new Map<string, Promise<unknown>>();
  #readingMs = 0;

  constructor(path: string, connection: Connection, resources: DisposableStack) {
    this.#writer = new GroupCommit(path, connection);
    this.#connection = connection;
    this.#resources = resources;
  }

  all<Row>(sql: string, params: Value[]): Promise<Row[]> {
    return this.#read(() => this.#connection.all<Row>({ sql, params }));
  }

  bodies(sql: string, params: Value[]): Promise<Bodies> {
    return this.#read(() => this.#connection.bodies({ sql, params }));
  }

  async #read<T>(query: () => T): Promise<T> {
    const start = performance.now();
    try {
      return query();
    } catch (cause) {
      throw unavailable("read", cause as Error);
    } finally {
      // It is mostly a long read that fills the turn, so a quick request seldom has to wait.
      if ((this.#readingMs += performance.now() - start) > TURN_MS) {
        this.#readingMs = 0;
        await setImmediate();
      }
    }
  }

  transact(lock: string, decide: (reader: Reader) => Promise<Statement[]>): Promise<void> {
    const commit = async () => {
      const statements = await decide(this);
      if (statements.length === 0) return;
      await this.#writer.commit(statements).catch((cause) => {
        throw unavailable("written", cause);
      });
    };
    const done = this.#locks.get(lock)?.then(commit) ?? commit();
    const release = () => this.#locks.get(lock) === released && this.#locks.delete(lock);
    const released: Promise<unknown> = done.then(release, release);
    this.#locks.set(lock, released);
    return done;
  }

  catchUp(): void {
    this.#writer.checkpoint();
  }

  async close(): Promise<void> {
    using _resources = this.#resources;
    await Promise.all(this.#locks.values());
    await this.#writer.close();
  }
}

function unavailable(verb: string, cause: Error): Refusal {
  return new Refusal("unavailable", `The store cannot be ${verb}: ${cause.message}.`, { cause });
}
