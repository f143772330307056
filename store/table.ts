import { inPieces, type Statement, type Value } from "./database.ts";

/** A body up to this size comes with its row. A larger one is fetched alone, when it is needed. */
export const INLINE_BYTES = 8192;

type Column<Row> = keyof Row & string;

/** How rows of one type lie in a table. Every table also has a `tenant` column. */
export interface TableOptions<Row> {
  /** The key columns between `tenant` and `id`. They are not part of a row. */
  scope?: readonly string[];
  /** The column that finds one row within its scope. */
  id: Column<Row>;
  /** The other columns. */
  values: readonly Column<Row>[];
  /** Those that hold JSON. */
  json?: readonly Column<Row>[];
  /** Those that hold text, which a row being written may give as UTF-8 bytes. */
  text?: readonly Column<Row>[];
  /** Rows are only ever added, so that adding one twice is a fault. */
  appendOnly?: boolean;
}

/** Writes the SQL that reads and stores a table's rows. */
export class Table<Row> {
  readonly name: string;
  readonly id: Column<Row>;
  /** What follows `SELECT` to get whole rows. Large bodies come as `null`. */
  readonly columns: string;
  /** What follows `WHERE` to stay within a tenant and scope. */
  readonly inScope: string;
  readonly #columns: Column<Row>[];
  readonly #json: readonly Column<Row>[];
  readonly #insert: (rows: number) => string;
  readonly #inserts = new Map<number, string>();

  constructor(name: string, options: TableOptions<Row>) {
    const { scope = [], id, values, json = [], text = [], appendOnly } = options;
    this.name = name;
    this.id = id;
    this.#columns = [id, ...values];
    this.#json = json;
    this.columns = this.#columns
      .map((column) =>
        column === "body"
          ? `CASE WHEN size <= ${INLINE_BYTES} THEN body END AS body`
          : `"${column}"`
      )
      .join(", ");
    this.inScope = ["tenant", ...scope].map((column) => `${column} = ?`).join(" AND ");

    const key = ["tenant", ...scope, id];
    const all = [...key, ...values];
    const updates = values.map((column) => `"${column}" = excluded."${column}"`).join(", ");
    const conflict = appendOnly ? "" : `ON CONFLICT (${quoted(key)}) DO UPDATE SET ${updates}`;
    const row = `(${
      all.map((column) => text.some((one) => one === column) ? "CAST(? AS TEXT)" : "?")
    })`;
    this.#insert = (rows) =>
      `INSERT INTO ${name} (${quoted(all)}) VALUES ${Array(rows).fill(row)} ${conflict}`;
  }

  /** Turns a row as the database gave it into a row of this type, in place. */
  revive = (stored: Record<string, unknown>): Row => {
    for (const column of this.#json) {
      if (stored[column] !== null) stored[column] = JSON.parse(stored[column] as string);
    }
    return stored as Row;
  };

  /** The statements that store rows, each given with its tenant and scope. */
  *write(rows: readonly (readonly [readonly Value[], Row])[]): Generator<Statement> {
    const columns = this.#columns.map((name) => ({ name, json: this.#json.includes(name) }));
    for (const piece of inPieces(rows, 128)) {
      const params: Value[] = [];
      for (const [scope, row] of piece) {
        params.push(...scope);
        for (const { name, json } of columns) {
          const value = row[name];
          params.push(json && value !== null ? JSON.stringify(value) : value as Value);
        }
      }
      yield { sql: this.#inserts.getOrInsertComputed(piece.length, this.#insert), params };
    }
  }
}

function quoted(columns: readonly string[]): string {
  return columns.map((column) => `"${column}"`).join(", ");
}
