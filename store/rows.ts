import { among, type Id, type Reader, type Statement, type Value } from "./database.ts";
import type { Table } from "./table.ts";

/**
 * The rows of one table within one scope: read from the store at most once, and overlaid with the
 * changes made to them.
 */
export class Rows<Row> {
  readonly #reader: Reader;
  readonly #table: Table<Row>;
  readonly #scope: Value[];
  /** `undefined` for a row that is known to be absent. */
  #known = new Map<Id, Row | undefined>();
  readonly #wanted = new Set<Id>();
  readonly #changed = new Set<Id>();
  #noneStored = false;

  constructor(reader: Reader, table: Table<Row>, scope: Value[]) {
    this.#reader = reader;
    this.#table = table;
    this.#scope = scope;
  }

  /** Whether {@linkcode load} has anything to fetch. */
  get wanting(): boolean {
    return this.#wanted.size > 0;
  }

  /** Whether there is anything to write. */
  get changed(): boolean {
    return this.#changed.size > 0;
  }

  /** Notes a row that will soon be needed, so that one query can fetch many. */
  want(id: Id): void {
    if (!this.#known.has(id)) this.#wanted.add(id);
  }

  /** A row that was wanted and loaded, or changed here. It spares a hot loop its promises. */
  loaded(id: Id): Row | undefined {
    const row = this.#known.get(id);
    if (row || this.#known.has(id)) return row;
    throw new Error(`The row ${id} of ${this.#table.name} was not loaded.`);
  }

  async get(id: Id): Promise<Row | undefined> {
    if (!this.#known.has(id)) {
      this.#wanted.add(id);
      await this.load();
    }
    return this.#known.get(id);
  }

  /** The rows with these ids, in the same order. */
  async getAll(ids: readonly Id[]): Promise<(Row | undefined)[]> {
    for (const id of ids) this.want(id);
    if (this.#wanted.size > 0) await this.load();
    return ids.map((id) => this.#known.get(id));
  }

  /** All the rows in scope, or those with one value in a column. The order is not defined. */
  async list(column?: keyof Row & string, value?: Id): Promise<Row[]> {
    const stored = column
      ? await this.select(`AND "${column}" = ?`, [value!])
      : await this.select("", []);
    for (const row of stored) if (!this.#known.has(this.#idOf(row))) this.assume(row);
    return this.#known.values()
      .filter((row): row is Row => !!row && (!column || row[column] === value))
      .toArray();
  }

  /** Rows as they are stored, whatever has changed here. `rest` continues the `WHERE` clause. */
  async select(rest: string, params: Value[]): Promise<Row[]> {
    if (this.#noneStored) return [];
    const { columns, name, inScope, revive } = this.#table;
    const sql = `SELECT ${columns} FROM ${name} WHERE ${inScope} ${rest}`;
    const rows = await this.#reader.all<Record<string, unknown>>(sql, [...this.#scope, ...params]);
    return rows.map(revive);
  }

  /** The body of a stored or staged row, fetching it if it did not come along. */
  async bodyOf<Body>(row: Row & { body: Body | null }): Promise<Body> {
    if (row.body !== null) return row.body;
    const { name, inScope, id } = this.#table;
    const [stored] = await this.#reader.all<{ body: Body }>(
      `SELECT body FROM ${name} WHERE ${inScope} AND "${id}" = ?`,
      [...this.#scope, this.#idOf(row)],
    );
    if (!stored) throw new Error(`The row ${this.#idOf(row)} of ${name} is no longer stored.`);
    return stored.body;
  }

  /** Takes a row as known, without writing it. */
  assume(row: Row): void {
    this.#known.set(this.#idOf(row), row);
  }

  /** All that has been read or changed here. */
  get known(): Map<Id, Row | undefined> {
    return this.#known;
  }

  /** Starts from what earlier rows knew, which must be how the store still stands. */
  takeOver(known: Map<Id, Row | undefined>): void {
    this.#known = known;
  }

  /** Takes it that the store has no rows in this scope, which saves asking. */
  assumeNone(): void {
    this.#noneStored = true;
  }

  /** Adds or replaces a row. It is written as it stands at the commit. */
  put(row: Row): void {
    this.assume(row);
    this.#changed.add(this.#idOf(row));
  }

  delete(id: Id): void {
    this.#known.set(id, undefined);
    this.#changed.add(id);
  }

  /** The rows to write, each with its scope. */
  written(): [Value[], Row][] {
    const written: [Value[], Row][] = [];
    for (const id of this.#changed) {
      const row = this.#known.get(id);
      if (row) written.push([this.#scope, row]);
    }
    return written;
  }

  /** The statements that remove the deleted rows. */
  *deletions(): Generator<Statement> {
    const { name, inScope, id } = this.#table;
    const deleted = [...this.#changed].filter((id) => !this.#known.get(id));
    for (const { sql, params } of among(id, deleted)) {
      yield {
        sql: `DELETE FROM ${name} WHERE ${inScope} ${sql}`,
        params: [...this.#scope, ...params],
      };
    }
  }

  /** Fetches the rows that are wanted. */
  async load(): Promise<void> {
    const ids = [...this.#wanted].filter((id) => !this.#known.has(id));
    this.#wanted.clear();
    const pieces = await Promise.all(
      among(this.#table.id, ids).map(({ sql, params }) => this.select(sql, params)),
    );
    for (const id of ids) this.#known.set(id, undefined);
    for (const rows of pieces) for (const row of rows) this.assume(row);
  }

  #idOf(row: Row): Id {
    return row[this.#table.id] as Id;
  }
}
