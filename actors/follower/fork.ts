import { Refusal } from "../../protocol/errors.ts";
import type { Head } from "../../store/head.ts";
import { batches, type BatchRow } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { faultAt } from "../journal/replay.ts";
import type { Upstream } from "./upstream.ts";

/** This store's copy of a log, and a broker whose copy does not continue it. */
export interface Disagreement {
  broker: Broker;
  upstream: Upstream;
  view: View;
  head: Head;
  signal: AbortSignal;
}

/** The fault that names the first batch of this store that the other broker does not have. */
export async function locateFork(disagreement: Disagreement): Promise<Refusal> {
  const { view, head, upstream } = disagreement;
  // A batch's hash covers all before it, so the first difference can be found by halving.
  let [agreed, differs] = [head.horizon, head.offset];
  while (agreed + 1 < differs) {
    const middle = Math.ceil((agreed + differs) / 2);
    const [batch] = await view.rows(batches).select("AND last >= ? ORDER BY last LIMIT 1", [
      middle,
    ]);
    if (await mayHold(disagreement, batch)) agreed = batch.last;
    else differs = batch.first;
  }
  const why = `${upstream.url} does not have this store's batch; the histories have forked.`;
  return faultAt(agreed + 1, new Refusal("event_conflict", why));
}

async function mayHold({ upstream, view, signal }: Disagreement, batch: BatchRow) {
  try {
    const query = { after: batch.last, hash: batch.hash, probe: 1 };
    await Array.fromAsync((await upstream.ask(view.tenant, "batches", { query, signal })).body);
    return true;
  } catch (error) {
    if (!(error instanceof Refusal) || error.facts.offset === undefined) throw error;
    return error.code === "offset_gone";
  }
}
