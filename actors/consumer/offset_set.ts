import { Table } from "../../store/table.ts";
import type { View } from "../../store/view.ts";
import type { Draft } from "../journal/draft.ts";

/** Messages are handled in runs, so what is known of this many offsets shares a row. */
export const PAGE_OFFSETS = 32;

export function pageOf(offset: number): number {
  return Math.floor(offset / PAGE_OFFSETS);
}

const acknowledged = new Table<{ page: number; bits: number }>("acknowledged", {
  scope: ["owner"],
  id: "page",
  values: ["bits"],
});

/** The messages that one owner is done with. */
export class OffsetSet {
  readonly #rows;
  readonly #owner: number;

  constructor(view: View, owner: number) {
    this.#rows = view.rows(acknowledged, owner);
    this.#owner = owner;
  }

  /** Removes every owner's marks and leases, on the pages that lie wholly at or below an offset. */
  static forget(draft: Draft, upTo: number): void {
    for (const table of ["acknowledged", "leased"]) {
      const sql = `DELETE FROM ${table} WHERE tenant = ? AND page < ?`;
      draft.execute({ sql, params: [draft.tenant, pageOf(upTo + 1)] });
    }
  }

  /** Those of these offsets that are in the set. */
  async among(offsets: readonly number[]): Promise<Set<number>> {
    const rows = await this.#rows.getAll(offsets.map(pageOf));
    return new Set(offsets.filter((offset, index) => (rows[index]?.bits ?? 0) & bitOf(offset)));
  }

  async add(offsets: readonly number[]): Promise<void> {
    const byPage = Map.groupBy(offsets, pageOf);
    const rows = await this.#rows.getAll([...byPage.keys()]);
    for (const [index, [page, added]] of [...byPage].entries()) {
      const bits = added.reduce((bits, offset) => bits | bitOf(offset), rows[index]?.bits ?? 0);
      this.#rows.put({ page, bits });
    }
  }

  /** Empties it, as of the draft's commit. */
  clear(draft: Draft): void {
    const sql = "DELETE FROM acknowledged WHERE tenant = ? AND owner = ?";
    draft.execute({ sql, params: [draft.tenant, this.#owner] });
  }
}

function bitOf(offset: number): number {
  return 1 << (offset % PAGE_OFFSETS);
}
