import type { Head } from "../../store/head.ts";
import type { Table } from "../../store/table.ts";
import { acknowledged, consumers, leased, signers, usage } from "../../store/tables.ts";
import type { Known } from "../../store/view.ts";
import type { Draft } from "./draft.ts";

/** Nearly every write needs these, and they follow from the log alone. */
const COUNTERS = [usage, signers] as Table<unknown>[];

/** Every pull needs these. They can change while the log stays as it is. */
const DELIVERY = [consumers, acknowledged, leased] as Table<unknown>[];

/** For each of the two groups. */
const MAX_ROWS = 1000;

/** The rows that a committed draft knew, and the next is likely to need. */
export class CarryOver {
  readonly #head: Head;
  readonly #counters: Known[] = [];
  readonly #delivery: Known[] = [];

  constructor(committed: Draft) {
    this.#head = committed.head;
    if (!committed.rowsShowAll) return;
    this.#counters = committed.known(COUNTERS, MAX_ROWS);
    this.#delivery = committed.known(DELIVERY, MAX_ROWS);
  }

  /**
   * The draft will change the rows, so they are handed over only once.
   *
   * @param last The very head of the last draft that was committed, if that is known.
   */
  into(draft: Draft, last?: Head): void {
    const [counters, delivery] = [this.#counters.splice(0), this.#delivery.splice(0)];
    if (this.#head.hash === draft.head.hash) draft.takeOver(counters);
    if (this.#head === last) draft.takeOver(delivery);
  }
}
