/** The quick way to read many stored bodies. It is for tables with no scope below the tenant. */
import { among, type Bodies, type Id, type Reader, type Value } from "./database.ts";
import { INLINE_BYTES, type Table } from "./table.ts";
import type { WithBody } from "./tables.ts";
import type { View } from "./view.ts";

type Body = string | Uint8Array;

const encoder = new TextEncoder();

/** The body of each of these rows as bytes, if it is stored. */
export async function readBodies<Row extends WithBody<Body>>(
  view: View,
  table: Table<Row>,
  ids: readonly Id[],
): Promise<(Uint8Array | undefined)[]> {
  const small = await readSmallBodies(view, table, table.id, ids);
  const bodies = ids.map((id) => small.get(id));
  const rows = view.rows(table);
  for (const [index, id] of ids.entries()) if (!bodies[index]) rows.want(id);
  for (let at = 0; (at = bodies.indexOf(undefined, at)) >= 0; at++) {
    const row = await rows.get(ids[at]);
    if (row) bodies[at] = asBytes(await rows.bodyOf<Body>(row));
  }
  return bodies;
}

/** The same for the rows with these values in any column, but without the large bodies. */
export async function readSmallBodies<Row extends WithBody<Body>>(
  { reader, tenant }: View,
  { name, id, inScope }: Table<Row>,
  column: string,
  values: readonly Id[],
): Promise<SmallBodies> {
  const select = `SELECT "${id}" AS id, body FROM ${name} WHERE size <= ${INLINE_BYTES}`;
  const pieces = await Promise.all(
    among(column, values).map(({ sql, params }) =>
      query(reader, `${select} AND ${inScope} ${sql}`, [tenant, ...params])
    ),
  );
  return new SmallBodies(pieces);
}

/** Bodies by id. They are mostly wanted in the order in which they are stored: that needs no hash. */
export class SmallBodies {
  /** Their size in all. */
  readonly bytes: number;
  readonly #ids: Id[];
  readonly #bodies: Uint8Array[];
  #places?: Map<Id, number>;
  #next = 0;

  constructor(pieces: Bodies[]) {
    this.#ids = Array.prototype.concat(...pieces.map(({ ids }) => ids));
    this.#bodies = Array.prototype.concat(...pieces.map(({ bodies }) => bodies));
    this.bytes = this.#bodies.reduce((sum, { length }) => sum + length, 0);
  }

  get(id: Id): Uint8Array | undefined {
    const place = this.#ids[this.#next] === id
      ? this.#next
      : (this.#places ??= new Map(this.#ids.map((id, place) => [id, place]))).get(id);
    if (place === undefined) return undefined;
    this.#next = place + 1;
    return this.#bodies[place];
  }
}

async function query(reader: Reader, sql: string, params: Value[]): Promise<Bodies> {
  if (reader.bodies) return await reader.bodies(sql, params);
  const rows = await reader.all<{ id: Id; body: Body }>(sql, params);
  return { ids: rows.map(({ id }) => id), bodies: rows.map(({ body }) => asBytes(body)) };
}

function asBytes(body: Body): Uint8Array {
  return typeof body === "string" ? encoder.encode(body) : body;
}
