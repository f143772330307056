import type { Database } from "../database.ts";
import { type Dialect, MIGRATIONS, pendingMigrations } from "../migrations.ts";
import { declareScopes } from "./planner.ts";

const DIALECT: Dialect = {
  name: "postgres",
  text: 'TEXT COLLATE "C"',
  bytes: "BYTEA",
  compact: "",
};

/** The store's own tables, among any others in its schema. */
export const TABLES = pendingMigrations(0, DIALECT).join().match(/(?<=CREATE TABLE )\w+/g)!;

/**
 * Brings the schema up to date in one transaction. Of brokers that start together, one does so and
 * the others find it done.
 *
 * @throws {Error} If a newer Countersign wrote the store.
 */
export function migrate(database: Database): Promise<void> {
  return database.transact("schema", async (reader) => {
    const run = <Row>(sql: string) => reader.all<Row>(sql, []);
    const [known] = await run(
      "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'migrations'",
    );
    if (!known) await run("CREATE TABLE migrations (version BIGINT PRIMARY KEY)");
    const [{ version }] = await run<{ version: number }>(
      "SELECT coalesce(max(version), 0) AS version FROM migrations",
    );
    const steps = pendingMigrations(version, DIALECT);
    if (steps.length === 0) return [];
    for (const step of steps) await run(step);
    await declareScopes(reader, TABLES);
    return [{ sql: "INSERT INTO migrations VALUES (?)", params: [MIGRATIONS.length] }];
  });
}
