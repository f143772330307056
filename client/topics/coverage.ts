import type { Reader, Writer } from "../../protocol/bare.ts";
import { idText, parseId } from "../../protocol/topic/id.ts";

/** Names a commit by its publisher and seq. Unlike ids, many of these pack into a few ranges. */
export interface Stamp {
  publisher: string;
  seq: number;
}

type Range = [first: number, last: number];

/**
 * The commits that a snapshot stands for. It holds ranges and not just each publisher's highest
 * seq, because a publisher that chooses its parents need not follow its own last commit.
 */
export class Coverage {
  readonly #ranges = new Map<string, Range[]>();

  /** The union of single commits and of other coverages. */
  static of(stamps: Iterable<Stamp>, coverages: Iterable<Coverage>): Coverage {
    const union = new Coverage();
    for (const { publisher, seq } of stamps) union.#listFor(publisher).push([seq, seq]);
    for (const coverage of coverages) {
      for (const [publisher, ranges] of coverage.#ranges) {
        for (const range of ranges) union.#listFor(publisher).push(range);
      }
    }
    for (const [publisher, ranges] of union.#ranges) union.#ranges.set(publisher, merged(ranges));
    return union;
  }

  static read(reader: Reader): Coverage {
    const coverage = new Coverage();
    reader.list(() =>
      coverage.#ranges.set(
        idText(reader.fixed(32)),
        reader.list((): Range => [reader.uint(), reader.uint()]),
      )
    );
    return coverage;
  }

  write(writer: Writer): void {
    writer.list([...this.#ranges], (_, [publisher, ranges]) =>
      writer.fixed(parseId(publisher))
        .list(ranges, (_, [first, last]) => writer.uint(first).uint(last)));
  }

  has({ publisher, seq }: Stamp): boolean {
    return this.#ranges.get(publisher)?.some(([first, last]) => first <= seq && seq <= last) ??
      false;
  }

  #listFor(publisher: string): Range[] {
    return this.#ranges.getOrInsert(publisher, []);
  }
}

function merged(ranges: Range[]): Range[] {
  const result: Range[] = [];
  for (const [first, last] of ranges.sort(([a], [b]) => a - b)) {
    const previous = result.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else result.push([first, last]);
  }
  return result;
}
