import { Refusal } from "../../protocol/errors.ts";
import type { Channel, Database, Reader, Statement, Value } from "../database.ts";
import { Notifications } from "./channel.ts";
import { query } from "./dialect.ts";
import { begin, evictFrozen, keyOf } from "./lock.ts";
import { migrate, TABLES } from "./migrate.ts";
import { SET_PLANNER, Statistics } from "./planner.ts";
import { createPool, type Pool, type Sql, unavailable } from "./pool.ts";

/** The size of each of the two pools. One more connection listens. */
const CONNECTIONS = 4;

const COMMIT: Statement = { sql: "COMMIT", params: [] };

/** What a store needs to know of its server. */
interface Server {
  schema: string;
  /** Whether a connection is one session of Postgres's, and not a pooler's. */
  direct: boolean;
}

/**
 * Opens the store in a Postgres database, making its tables if need be.
 *
 * @throws {Error} If it cannot be reached, is unfit, or a newer Countersign wrote it.
 */
export async function openPostgres(url: string): Promise<Database> {
  let database: Database | undefined;
  try {
    database = new Postgres(url, await inspect(url));
    await migrate(database);
    return database;
  } catch (error) {
    await database?.close();
    if (!(error instanceof Refusal)) throw error;
    const { message, code } = error.cause as Error & { code?: string };
    throw new Error(
      `Cannot open the Postgres store: ${message || code}. Check its URL, and that the role may ` +
        "create tables in a database of its own.",
      { cause: error.cause },
    );
  }
}

async function inspect(url: string): Promise<Server> {
  await using pool = createPool(url, { max: 1, direct: false });
  const found = await pool`
    SELECT current_schema() AS schema, pg_backend_pid() AS pid, pg_is_in_recovery() AS standby,
      current_setting('server_encoding') AS encoding`.catch(unavailable);
  const [{ schema, pid, standby, encoding }] = found;
  // A standby lags, and so would honour a key that has been revoked.
  if (standby) throw new Error("The Postgres store is a standby; give the URL of its primary.");
  if (encoding !== "UTF8") {
    throw new Error(`The Postgres database is in ${encoding}; create one with ENCODING 'UTF8'.`);
  }
  // A pooler greets its clients with a process id of its own making.
  return { schema, direct: pid === found.state.pid };
}

class Postgres implements Database {
  readonly channel: Channel;
  readonly #schema: string;
  readonly #direct: boolean;
  readonly #statistics = new Statistics(this, TABLES);
  /** Kept apart, since a transaction may wait for an actor that is waiting for a read. */
  readonly #reads: Pool;
  readonly #transactions: Pool;

  constructor(url: string, { schema, direct }: Server) {
    this.#schema = schema;
    this.#direct = direct;
    this.#reads = createPool(url, { max: CONNECTIONS, direct });
    this.#transactions = createPool(url, { max: CONNECTIONS, direct });
    this.channel = new Notifications(this.#reads, `countersign_${keyOf(schema, "channel")}`);
  }

  all<Row>(sql: string, params: Value[]): Promise<Row[]> {
    const pool = this.#reads;
    if (this.#direct) return read(pool, { sql, params });
    return pool.batch([
      query(pool, { sql: SET_PLANNER, params: [] }),
      query<Row>(pool, { sql, params }),
    ])
      .then(([, rows]) => Array.from(rows), unavailable);
  }

  async transact(lock: string, decide: (reader: Reader) => Promise<Statement[]>): Promise<void> {
    const key = keyOf(this.#schema, lock);
    using connection = await this.#transactions.reserve().catch(unavailable);
    const locked = begin(connection, key, this.#direct).catch(async (failure) => {
      await evictFrozen(this.#reads, key, failure).catch(unavailable);
      unavailable(failure);
    });
    // The first reads travel with the request for the lock, and Postgres runs them once it is held.
    const all = async <Row>(
      sql: string,
      params: Value[],
    ) => (await inOrder(locked, read<Row>(connection, { sql, params })));
    try {
      const statements = await inOrder(locked, Promise.try(decide, { all }));
      await connection.batch([...statements, COMMIT].map((one) => query(connection, one)))
        .catch(unavailable);
      if (statements.length > 0) this.#statistics.refresh();
    } catch (error) {
      // If this fails too, the pool closes the connection, which has the same effect.
      await connection`ROLLBACK`.catch(() => {});
      throw error;
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#reads, this.#transactions].map((pool) => pool.end({ timeout: 1 })));
  }
}

function read<Row>(on: Sql, statement: Statement): Promise<Row[]> {
  return query<Row>(on, statement).then((rows) => Array.from(rows), unavailable);
}

/** The second's outcome, once both have one, unless the first failed. */
async function inOrder<T>(first: Promise<void>, second: Promise<T>): Promise<T> {
  await Promise.allSettled([first, second]);
  await first;
  return await second;
}
