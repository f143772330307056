import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { among } from "../../store/database.ts";
import { DATABASE_FILE, openSqlite } from "../../store/sqlite/mod.ts";
import { integration } from "../support/permissions.ts";

Deno.test("ranges and lists between them pick just the rows that were named", () => {
  using database = new DatabaseSync(":memory:");
  database.exec(`CREATE TABLE numbers AS
    WITH RECURSIVE all_of(n) AS (VALUES (0) UNION SELECT n + 1 FROM all_of LIMIT 2000)
    SELECT n FROM all_of`);
  const runs = fc.array(fc.tuple(fc.nat(1200), fc.constantFrom(1, 7, 8, 9, 512, 513, 700)));
  fc.assert(
    fc.property(runs, (runs) => {
      const named = new Set(
        runs.flatMap(([first, length]) => Array.from({ length }, (_, index) => first + index)),
      );
      const picked = [...among("n", [...named])].flatMap(({ sql, params }) =>
        database.prepare(`SELECT n FROM numbers WHERE 1 ${sql}`).all(...params).map(({ n }) => n)
      );
      assert.deepEqual(picked.sort(), [...named].sort());
    }),
    { seed: 512 },
  );
});

integration("commits that come one at a time are all kept, and the WAL stays short", async () => {
  using undo = new DisposableStack();
  const folder = undo.adopt(
    Deno.makeTempDirSync(),
    (path) => Deno.removeSync(path, { recursive: true }),
  );
  const database = openSqlite(folder);
  const count = 3000;
  for (let index = 0; index < count; index++) {
    const params = [String(index), "x".repeat(15_000)];
    const statement = { sql: "INSERT INTO settings VALUES (?, ?)", params };
    await database.transact("test", () => Promise.resolve([statement]));
  }
  assert.ok(Deno.statSync(`${folder}/${DATABASE_FILE}-wal`).size < 50e6);
  await database.close();

  const reopened = openSqlite(folder);
  assert.deepEqual(await reopened.all("SELECT count(*) AS count FROM settings", []), [{ count }]);
  await reopened.close();
});
