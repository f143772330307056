/** The quick way to read many stored bodies. It is for tables with no scope below the tenant. */
import { among, type Id, type Reader, type Value } from "./database.ts";
import { INLINE_BYTES, type Table } from "./table.ts";
import type { WithBody } from "./tables.ts";
import type { View } from "./view.ts";

type Body = string | Uint8Array;

const encoder = new TextEncoder();

/** The bodies of these rows as bytes, by id. */
export async function readBodies<Row extends WithBody<Body>>(
  view: View,
  table: Table<Row>,
  ids: readonly Id[],
): Promise<Map<Id, Uint8Array>> {
  const found = await readSmallBodies(view, table, table.id, ids);
  const rows = view.rows(table);
  const rest = ids.filter((id) => !found.has(id));
  for (const [index, row] of (await rows.getAll(rest)).entries()) {
    if (row) found.set(rest[index], asBytes(await rows.bodyOf<Body>(row)));
  }
  return found;
}

/** The same for the rows with these values in any column, but without the large bodies. */
export async function readSmallBodies<Row extends WithBody<Body>>(
  { reader, tenant }: View,
  { name, id, inScope }: Table<Row>,
  column: string,
  values: readonly Id[],
): Promise<Map<Id, Uint8Array>> {
  const select = `SELECT "${id}" AS id, body FROM ${name} WHERE size <= ${INLINE_BYTES}`;
  const pieces = await Promise.all(
    among(column, values).map(({ sql, params }) =>
      query(reader, `${select} AND ${inScope} ${sql}`, [tenant, ...params])
    ),
  );
  const found = new Map<Id, Uint8Array>();
  for (const piece of pieces) for (const [id, body] of piece) found.set(id, body);
  return found;
}

async function query(reader: Reader, sql: string, params: Value[]) {
  if (reader.bodies) return await reader.bodies(sql, params);
  const rows = await reader.all<{ id: Id; body: Body }>(sql, params);
  return rows.map(({ id, body }) => [id, asBytes(body)] as const);
}

function asBytes(body: Body): Uint8Array {
  return typeof body === "string" ? encoder.encode(body) : body;
}
