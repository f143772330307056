import { Refusal } from "../../protocol/errors.ts";
import type { Channel, Database, Reader, Statement, Value } from "../database.ts";
import { Notifications } from "./channel.ts";
import { begin, evictFrozen, keyOf } from "./lock.ts";
import { migrate } from "./migrate.ts";
import { createPool, type Pool, query, type Sql, unavailable } from "./pool.ts";

/** The size of each of the two pools. One more connection listens. */
const CONNECTIONS = 4;

const COMMIT: Statement = { sql: "COMMIT", params: [] };

/** What a store needs to know of its server. */
interface Server {
  schema: string;
  /** Whether a connection is one session of Postgres's, which remembers prepared statements. */
  direct: boolean;
}

/**
 * Opens the store in a Postgres database, making its tables if need be.
 *
 * @throws {Error} If it cannot be reached, or a newer Countersign wrote it.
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
  await using pool = createPool(url, { max: 1, prepare: false });
  const found = await pool`SELECT current_schema() AS schema, pg_backend_pid() AS pid`
    .catch(unavailable);
  // A pooler greets its clients with a process id of its own making.
  return { schema: found[0].schema, direct: found[0].pid === found.state.pid };
}

class Postgres implements Database {
  readonly channel: Channel;
  readonly #schema: string;
  /** Kept apart, since a transaction may wait for an actor that is waiting for a read. */
  readonly #reads: Pool;
  readonly #transactions: Pool;

  constructor(url: string, { schema, direct }: Server) {
    this.#schema = schema;
    this.#reads = createPool(url, { max: CONNECTIONS, prepare: direct });
    this.#transactions = createPool(url, { max: CONNECTIONS, prepare: direct });
    this.channel = new Notifications(this.#reads, `countersign_${keyOf(schema, "channel")}`);
  }

  all<Row>(sql: string, params: Value[]): Promise<Row[]> {
    return read(this.#reads, { sql, params });
  }

  async transact(lock: string, decide: (reader: Reader) => Promise<Statement[]>): Promise<void> {
    const key = keyOf(this.#schema, lock);
    using connection = await this.#transactions.reserve().catch(unavailable);
    const locked = begin(connection, key).catch(async (failure) => {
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
