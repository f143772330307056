import type { Table } from "../../store/table.ts";
import { acknowledged, consumers, leased, signers, usage } from "../../store/tables.ts";
import type { Known } from "../../store/view.ts";
import type { Draft } from "./draft.ts";

/** Nearly every write needs these, and they follow from the log alone. */
const COUNTERS = [usage, signers] as Table<unknown>[];

/** Every pull needs these. They can change while the log stays as it is. */
const DELIVERY = [consumers, acknowledged, leased] as Table<unknown>[];

/** For each of the two groups. */
const MAX_ROWS = 256;

/** The rows that a committed draft knew, and the next is likely to need. */
export class CarryOver {
  readonly #hash: string | null;
  readonly #counters: Known[] = [];
  readonly #delivery: Known[] = [];

  constructor(committed: Draft) {
    this.#hash = committed.head.hash;
    if (!committed.rowsShowAll) return;
    this.#counters = committed.known(COUNTERS, MAX_ROWS);
    this.#delivery = committed.known(DELIVERY, MAX_ROWS);
  }

  /**
   * The draft will change the rows, so this can be done only once.
   *
   * @param untouched Whether it is certain that nothing has been committed in between.
   */
  into(draft: Draft, untouched: boolean): void {
    if (this.#hash === draft.head.hash) draft.takeOver(this.#counters);
    if (untouched) draft.takeOver(this.#delivery);
  }
}
