import { Refusal } from "../../protocol/errors.ts";
import type { Rows } from "../../store/rows.ts";
import type { CommitRow } from "../../store/tables.ts";

/** Positions from the first to the last, inclusive. */
export type Span = [first: number, last: number];

/** One side of a difference: some commits, by position, with all their ancestors. */
export interface Reach {
  tips: Iterable<number>;
  /** Every commit up to this position is among them. */
  floor: number;
}

/**
 * The commits that `wanted` reaches and `known` does not, as spans in order. A span may also take
 * in hidden commits and certificate refreshes, which the caller passes over.
 *
 * Positions put parents first. So the walk goes down them once, handing each side's mark from child
 * to parents, and ends as soon as no wanted mark is left above the known floor. Its cost follows
 * the difference, and its memory the DAG's width.
 */
export async function difference(
  rows: Rows<CommitRow>,
  wanted: Reach,
  known: Reach,
  isHidden: (row: CommitRow) => boolean,
): Promise<Span[]> {
  const have = new Side(known.tips, known.floor);
  const want = new Side(
    Iterator.from(wanted.tips).filter((tip) => !have.marks.has(tip)),
    wanted.floor,
  );
  const spans: Span[] = [];
  const take = (first: number, last: number) => {
    if (spans.at(-1)?.[0] === last + 1) spans.at(-1)![0] = first;
    else spans.push([first, last]);
  };

  for (let next = Infinity, limit = 16;; limit = Math.min(limit * 2, 1024)) {
    const [highestWanted, highestKnown] = [Math.min(next, want.highest()), have.highest()];
    if (highestWanted <= have.floor) break;
    if (highestKnown <= have.floor && highestWanted <= want.floor) {
      take(have.floor + 1, highestWanted);
      break;
    }
    const page = await rows.select(
      "AND position <= ? AND position > ? ORDER BY position DESC LIMIT ?",
      [Math.max(highestWanted, highestKnown), have.floor, limit],
    );
    for (const row of page) {
      const [isWanted, isKnown] = [want.reaches(row), have.reaches(row)];
      if (isHidden(row)) continue;
      if (isKnown) {
        have.descend(row);
      } else if (isWanted) {
        want.descend(row);
        take(row.position, row.position);
      }
    }
    next = (page.at(-1)?.position ?? 1) - 1;
  }
  return spans.reverse();
}

/** The marks of one side that the walk has yet to come to. */
class Side {
  readonly marks: Set<number>;
  floor: number;

  constructor(tips: Iterable<number>, floor: number) {
    this.marks = new Set(tips);
    this.floor = floor;
  }

  highest(): number {
    return this.marks.values().reduce((a, b) => Math.max(a, b), this.floor);
  }

  reaches({ position }: CommitRow): boolean {
    return this.marks.delete(position) || position <= this.floor;
  }

  descend({ parents, covers }: CommitRow): void {
    this.floor = Math.max(this.floor, covers);
    for (const parent of parents) if (parent > this.floor) this.marks.add(parent);
  }
}

/** All that these commits reach. */
export function reachOf(rows: readonly CommitRow[], floor = 0): Reach {
  return {
    tips: rows.map((row) => row.position),
    floor: rows.reduce((most, row) => Math.max(most, row.covers), floor),
  };
}

export function missingCommits(missing: string[], remedy: string): Refusal {
  const detail = `${missing.length} of the commits named are not in this topic; ${remedy}.`;
  return new Refusal("missing_parents", detail, { missing });
}
