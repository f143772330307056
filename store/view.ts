import type { Id, Reader, Statement } from "./database.ts";
import { Rows } from "./rows.ts";
import type { Table } from "./table.ts";

/** All that a view has read or changed of one table, within one scope. */
export type Known = [table: Table<unknown>, scope: Id | undefined, rows: Rows<unknown>["known"]];

/** One tenant's rows, for the length of one job. Each is read once, so a view goes stale. */
export class View {
  readonly reader: Reader;
  readonly tenant: string;
  readonly #tables = new Map<Table<unknown>, Map<Id | undefined, Rows<unknown>>>();

  constructor(reader: Reader, tenant: string) {
    this.reader = reader;
    this.tenant = tenant;
  }

  /** A table's rows, within its scope if it has one. */
  rows<Row>(table: Table<Row>, scope?: Id): Rows<Row> {
    return this.#tables.get(table as Table<unknown>)?.get(scope) as Rows<Row> ??
      this.#open(table, scope);
  }

  /** Fetches the rows that are wanted, of every table. */
  async load(): Promise<void> {
    for (const scopes of this.#tables.values()) {
      for (const rows of scopes.values()) if (rows.wanting) await rows.load();
    }
  }

  /** All that is known here of some tables; or nothing, if that is over so many rows. */
  known(tables: readonly Table<unknown>[], most: number): Known[] {
    const known: Known[] = [];
    for (const table of tables) {
      for (const [scope, rows] of this.#tables.get(table) ?? []) {
        if ((most -= 1 + rows.known.size) < 0) return [];
        known.push([table, scope, rows.known]);
      }
    }
    return known;
  }

  /** Starts from what another view knew, which must be how the store still stands. */
  takeOver(known: readonly Known[]): void {
    for (const [table, scope, rows] of known) this.rows(table, scope).takeOver(rows);
  }

  /** The same tenant with nothing read yet: for long jobs, which must not keep all that they read. */
  fresh(): View {
    return new View(this.reader, this.tenant);
  }

  /** The statements that store every change made to the rows. */
  *changes(): Generator<Statement> {
    for (const [table, scopes] of this.#tables) {
      const changed = [...scopes.values()].filter((rows) => rows.changed);
      if (changed.length === 0) continue;
      for (const rows of changed) yield* rows.deletions();
      yield* table.write(changed.flatMap((rows) => rows.written()));
    }
  }

  #open<Row>(table: Table<Row>, scope?: Id): Rows<Row> {
    const { reader, tenant } = this;
    const rows = new Rows(reader, table, scope === undefined ? [tenant] : [tenant, scope]);
    this.#tables.getOrInsert(table as Table<unknown>, new Map()).set(scope, rows as Rows<unknown>);
    return rows;
  }
}
