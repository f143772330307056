import type { Id, Reader, Statement } from "./database.ts";
import { Rows } from "./rows.ts";
import type { Table } from "./table.ts";

/** One tenant's rows, for the length of one job. Each is read once, so a view goes stale. */
export class View {
  readonly reader: Reader;
  readonly tenant: string;
  readonly #tables = new Map<unknown, Map<Id | undefined, unknown>>();

  constructor(reader: Reader, tenant: string) {
    this.reader = reader;
    this.tenant = tenant;
  }

  /** A table's rows, within its scope if it has one. */
  rows<Row>(table: Table<Row>, scope?: Id): Rows<Row> {
    const scopes = this.#tables.getOrInsertComputed(table, () => new Map());
    return scopes.getOrInsertComputed(
      scope,
      () =>
        new Rows(this.reader, table, scope === undefined ? [this.tenant] : [this.tenant, scope]),
    ) as Rows<Row>;
  }

  /** The same tenant with nothing read yet: for long jobs, which must not keep all that they read. */
  fresh(): View {
    return new View(this.reader, this.tenant);
  }

  /** The statements that store every change made to the rows. */
  *changes(): Generator<Statement> {
    for (const [table, scopes] of this.#tables as Map<Table<unknown>, Map<Id, Rows<unknown>>>) {
      for (const rows of scopes.values()) yield* rows.deletions();
      yield* table.write(scopes.values().flatMap((rows) => rows.written()).toArray());
    }
  }
}
