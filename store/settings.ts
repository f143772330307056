import type { Database, Reader } from "./database.ts";

/** A value that belongs to the store as a whole. */
export async function readSetting(reader: Reader, name: string): Promise<string | undefined> {
  const sql = "SELECT value FROM settings WHERE name = ?";
  return (await reader.all<{ value: string }>(sql, [name]))[0]?.value;
}

/** A setting that is made once, by whichever broker needs it first. */
export async function ensureSetting(
  database: Database,
  name: string,
  make: () => string,
): Promise<string> {
  let value: string | undefined;
  await database.transact(`setting ${name}`, async (reader) => {
    value = await readSetting(reader, name);
    if (value !== undefined) return [];
    value = make();
    return [{ sql: "INSERT INTO settings (name, value) VALUES (?, ?)", params: [name, value] }];
  });
  return value!;
}
