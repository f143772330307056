import { Table } from "../../store/table.ts";
import { envelopeBodies, type EnvelopeRow } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Filter, Place } from "./filter.ts";

/** An envelope as a reader finds it. */
export type Found = Omit<EnvelopeRow, "event_id" | "family" | "lane">;

const FOUND = new Table<Found>("envelopes", {
  scope: ["workspace"],
  id: "offset",
  values: ["subject", "agents", "accepted_at", "queued_until", "size", "body"],
  json: ["agents"],
});

const IN_PLACE = ["", "", "AND family = ?", "AND family = ? AND lane = ?"];

/** A scan stops after passing over this many envelopes, so that a rare filter still makes progress. */
const MAX_PASSED = 50_000;
const MAX_ROWS = 256;

/** How much one scan may return. It always takes at least one match. */
export interface Budget {
  count: number;
  bytes: number;
}

/** The matches between two offsets, from the first. `scanned` is how far they are complete. */
export async function scan(
  view: View,
  filter: Filter,
  after: number,
  upTo: number,
  budget: Budget,
): Promise<{ rows: Found[]; scanned: number }> {
  const rows: Found[] = [];
  let [bytes, passed] = [0, 0];
  for await (const page of pages(view, filter, [after, upTo], "ASC", budget.count + 1)) {
    for (const row of page) {
      if (filter.accepts(row)) {
        if (rows.length === budget.count || bytes >= budget.bytes) {
          return { rows, scanned: row.offset - 1 };
        }
        rows.push(row);
        bytes += row.size;
      } else if (++passed === MAX_PASSED) {
        return { rows, scanned: row.offset };
      }
    }
  }
  return { rows, scanned: Math.max(after, upTo) };
}

/** The offsets of the latest `count` matches, newest first. */
export async function latest(
  view: View,
  filter: Filter,
  upTo: number,
  count: number,
): Promise<number[]> {
  const offsets: number[] = [];
  for await (const page of pages(view, filter, [0, upTo], "DESC", count)) {
    for (const row of page) {
      if (filter.accepts(row) && offsets.push(row.offset) === count) return offsets;
    }
  }
  return offsets;
}

/** The envelopes at these offsets of a workspace. */
export function findAt(
  view: View,
  workspace: string,
  offsets: number[],
): Promise<(Found | undefined)[]> {
  return view.rows(FOUND, workspace).getAll(offsets);
}

/** A found envelope's canonical text. */
export async function textOf(view: View, row: Found): Promise<string> {
  return row.body ?? await view.rows(envelopeBodies).bodyOf<string>(row);
}

/** Every envelope in the filter's places, in order, merged from their indexes. */
async function* pages(
  view: View,
  filter: Filter,
  [after, upTo]: [number, number],
  order: "ASC" | "DESC",
  expected: number,
): AsyncGenerator<Found[]> {
  const sign = order === "ASC" ? 1 : -1;
  const rows = view.rows(FOUND, filter.workspace);
  const select = (place: Place, limit: number) =>
    rows.select(
      `${
        IN_PLACE[place.length]
      } AND "offset" > ? AND "offset" <= ? ORDER BY "offset" ${order} LIMIT ?`,
      [...place.slice(1), after, upTo, limit],
    );

  // Once as many as were expected have not been enough, each query asks for as many as all before it.
  for (let read = 0; after < upTo;) {
    const size = Math.min(read < expected ? expected - read : read, MAX_ROWS);
    const limit = Math.ceil(size / filter.places.length);
    read += size;
    const lists = await Promise.all(filter.places.map((place) => select(place, limit)));
    // The merge is complete only as far as the list that was cut off soonest.
    const ends = lists.filter((list) => list.length === limit).map((list) =>
      sign * list.at(-1)!.offset
    );
    const end = Math.min(...ends);
    yield lists.length === 1
      ? lists[0]
      : lists.flat().filter((row) => sign * row.offset <= end).sort((a, b) =>
        sign * (a.offset - b.offset)
      );
    if (ends.length === 0) return;
    if (order === "ASC") after = end;
    else upTo = -end - 1;
  }
}
