import type { Id, Reader, Statement } from "./database.ts";
import { Rows } from "./rows.ts";
import type { Table } from "./table.ts";

/** One tenant's rows, for the length of one job. Each is read once, so a view goes stale. */
export class View {
  readonly reader: Reader;
  readonly tenant: string;
  readonly #tables = new Map<unknown, Map<Id | undefined, Rows<unknown>>>();

  constructor(reader: Reader, tenant: string) {
    this.reader = reader;
    this.tenant = tenant;
  }

  /** A table's rows, within its scope if it has one. */
  rows<Row>(table: Table<Row>, scope?: Id): Rows<Row> {
    return this.#tables.get(table)?.get(scope) as Rows<Row> ?? this.#open(table, scope);
  }

  /** Fetches the rows that are wanted, of every table. */
  async load(): Promise<void> {
    for (const scopes of this.#tables.values()) {
      for (const rows of scopes.values()) if (rows.wanting) await rows.load();
    }
  }

  /** The same tenant with nothing read yet: for long jobs, which must not keep all that they read. */
  fresh(): View {
    return new View(this.reader, this.tenant);
  }

  /** The statements that store every change made to the rows. */
  *changes(): Generator<Statement> {
    for (const [table, scopes] of this.#tables as Map<Table<unknown>, Map<Id, Rows<unknown>>>) {
      for (const rows of scopes.values()) yield* rows.deletions();
      yield* table.write([...scopes.values()].flatMap((rows) => rows.written()));
    }
  }

  #open<Row>(table: Table<Row>, scope?: Id): Rows<Row> {
    const { reader, tenant } = this;
    const rows = new Rows(reader, table, scope === undefined ? [tenant] : [tenant, scope]);
    this.#tables.getOrInsert(table, new Map()).set(scope, rows as Rows<unknown>);
    return rows;
  }
}
