/**
 * Keeps a query's cost in step with its result. Every query here has an index made for it, but
 * Postgres chooses by statistics, and those say that a new tenant or workspace has one row, so that
 * any index seems as good as another. So it is told three things: to plan without looking at the
 * values, that a scope is large, and when a young table has grown.
 */
import type { Reader } from "../database.ts";

/** For every statement. Each of the other kinds of plan reads more than it returns. */
export const PLANNER: Record<string, string> = {
  plan_cache_mode: "force_generic_plan",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  enable_sort: "off",
  max_parallel_workers_per_gather: "0",
  jit: "off",
};

/** Sets them until the transaction ends, for a connection that a pooler shares with others. */
export const SET_PLANNER = "SELECT " +
  Object.entries(PLANNER).map(([name, value]) => `set_config('${name}', '${value}', true)`);

/** Above this many pages, plans no longer change with size, and autovacuum is soon enough. */
const YOUNG_PAGES = 2048;
const CHECK_EVERY_MS = 250;

const OWN_TABLE = `relnamespace = to_regnamespace(quote_ident(current_schema()))
  AND relname = ANY (string_to_array(?, ','))`;

/** Declares that each column before the last of an index only halves the rows. */
export async function declareScopes(reader: Reader, tables: string[]): Promise<void> {
  const changes = await reader.all<{ sql: string }>(
    `SELECT DISTINCT format('ALTER TABLE %I ALTER %I SET (n_distinct = 2)', relname, attname) AS sql
     FROM pg_class JOIN pg_index ON indrelid = pg_class.oid JOIN pg_attribute ON attrelid = indrelid
     WHERE ${OWN_TABLE} AND attnum = ANY (indkey[0:indnkeyatts - 2])`,
    [tables.join()],
  );
  await Promise.all(changes.map(({ sql }) => reader.all(sql, [])));
}

/** Analyses young tables as they double. Autovacuum would come a minute and a million rows later. */
export class Statistics {
  readonly #reader: Reader;
  readonly #tables: string;
  #nextCheck = 0;

  constructor(reader: Reader, tables: string[]) {
    this.#reader = reader;
    this.#tables = tables.join();
  }

  /** Call it after a commit. It works in the background, and a failure costs only speed. */
  refresh(): void {
    if (performance.now() < this.#nextCheck) return;
    this.#nextCheck = Infinity;
    this.#analyse().catch(() => {})
      .finally(() => this.#nextCheck = performance.now() + CHECK_EVERY_MS);
  }

  async #analyse(): Promise<void> {
    const grown = await this.#reader.all<{ name: string }>(
      `SELECT quote_ident(relname) AS name FROM pg_class
       WHERE ${OWN_TABLE} AND relpages < ${YOUNG_PAGES}
         AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages + 2`,
      [this.#tables],
    );
    if (grown.length === 0) return;
    await this.#reader.all(`ANALYZE (SKIP_LOCKED) ${grown.map(({ name }) => name)}`, []);
  }
}
