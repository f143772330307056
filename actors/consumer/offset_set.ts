import { acknowledged } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Draft } from "../journal/draft.ts";
import { bitOf, bitsByPage, pageOf } from "./pages.ts";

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
    const rows = await this.#rows.getAll([...bitsByPage(offsets).keys()]);
    if (!rows.some(Boolean)) return new Set();
    const bitsAround = (offset: number) => this.#rows.loaded(pageOf(offset))?.bits ?? 0;
    return new Set(offsets.filter((offset) => bitsAround(offset) & bitOf(offset)));
  }

  /** Returns whether any was not in it before. */
  async add(offsets: readonly number[]): Promise<boolean> {
    const pages = bitsByPage(offsets);
    await this.#rows.getAll([...pages.keys()]);
    let grew = false;
    for (const [page, added] of pages) {
      const bits = this.#rows.loaded(page)?.bits ?? 0;
      if ((bits | added) === bits) continue;
      this.#rows.put({ page, bits: bits | added });
      grew = true;
    }
    return grew;
  }

  /** Empties it, as of the draft's commit. */
  clear(draft: Draft): void {
    const sql = "DELETE FROM acknowledged WHERE tenant = ? AND owner = ?";
    draft.execute({ sql, params: [draft.tenant, this.#owner] });
  }
}
