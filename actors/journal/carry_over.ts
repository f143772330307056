import type { Rows } from "../../store/rows.ts";
import type { Table } from "../../store/table.ts";
import { signers, usage } from "../../store/tables.ts";
import type { Draft } from "./draft.ts";

/** Nearly every write needs these, and they follow from the log alone. */
const COUNTERS = [usage, signers] as Table<unknown>[];
const MAX_ROWS = 1000;

/** Spares a draft reading the counters that the last one knew, if the log has not moved since. */
export class CarryOver {
  #hash: string | null = null;
  #known: Rows<unknown>["known"][] = [];

  /** The draft will change them, so they are of no more use unless it is committed. */
  into(draft: Draft): void {
    const known = this.#known.splice(0);
    if (this.#hash === null || this.#hash !== draft.head.hash) return;
    known.forEach((rows, index) => draft.rows(COUNTERS[index]).takeOver(rows));
  }

  from(committed: Draft): void {
    const known = COUNTERS.map((table) => committed.rows(table).known);
    this.#hash = committed.head.hash;
    this.#known = known.every(({ size }) => size <= MAX_ROWS) ? known : [];
  }
}
