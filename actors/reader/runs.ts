/** For a reader that takes every envelope as it is, the store can splice them, for a third less. */
import { INLINE_BYTES } from "../../store/table.ts";
import type { View } from "../../store/view.ts";
import type { Budget } from "./scan.ts";

/** How many offsets one query covers. */
const RUN = 100;

/** Asking for an order would cost what splicing saves. The index gives one, and it is checked. */
const SPLICE = `
  SELECT string_agg(CAST("offset" AS TEXT), ',') AS offsets, sum(size) AS bytes,
    max(size) AS largest, string_agg(CASE WHEN size <= ${INLINE_BYTES} THEN body END, ',') AS text
  FROM envelopes WHERE tenant = ? AND workspace = ? AND "offset" > ? AND "offset" <= ?`;

interface Run {
  offsets: string | null;
  bytes: number;
  largest: number;
  text: string;
}

/** The start of a page. */
export interface Runs extends Budget {
  /** Each holds many envelopes, with commas between them. */
  texts: string[];
  scanned: number;
}

/** A workspace's envelopes after an offset, for as long as they are small and lie close together. */
export async function spliceRuns(
  { reader, tenant }: View,
  workspace: string,
  [after, upTo]: [number, number],
  budget: Budget,
): Promise<Runs> {
  const runs: Runs = { texts: [], count: 0, bytes: 0, scanned: after };
  while (runs.count + RUN <= budget.count && runs.scanned + RUN <= upTo) {
    const params = [tenant, workspace, runs.scanned, runs.scanned + RUN];
    const [run] = await reader.all<Run>(SPLICE, params);
    if (!run.offsets || run.largest > INLINE_BYTES || runs.bytes + run.bytes >= budget.bytes) break;
    const offsets: number[] = JSON.parse(`[${run.offsets}]`);
    if (offsets.some((offset, index) => index > 0 && offset < offsets[index - 1])) break;
    runs.texts.push(run.text);
    runs.count += offsets.length;
    runs.bytes += run.bytes;
    runs.scanned += RUN;
    if (offsets.length < RUN / 4) break;
  }
  return runs;
}
