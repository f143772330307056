/** What load balancers and tools ask. None of it needs a token, so none of it tells of a tenant. */
import { once } from "node:events";
import type { Broker } from "../../actors/broker.ts";
import { stopping } from "../../actors/core/supervisor.ts";
import { Refusal } from "../../protocol/errors.ts";
import { json } from "../answers.ts";
import { open, type Route } from "../route.ts";

/** A store that is silent for this long counts as down. */
const STORE_PATIENCE_MS = 2000;

export const OPERATION_ROUTES: Route[] = [
  open({
    method: "GET",
    path: "/healthz",
    summary: "Answer 200 while the process is alive",
    needs: "nothing",
  }, () => json({ status: "ok" })),

  open({
    method: "GET",
    path: "/readyz",
    summary: "Answer 200 while the store answers and the broker is not stopping",
    needs: "nothing",
  }, async ({ broker }) => {
    if (broker.stopping.aborted) throw stopping();
    if (await storeAnswers(broker)) return json({ status: "ready" });
    throw new Refusal("unavailable", "The broker's store does not answer; try again.");
  }),

  open({
    method: "GET",
    path: "/openapi.json",
    summary: "Get this description of the routes",
    needs: "nothing",
  }, async () => json((await import("../openapi/mod.ts")).OPENAPI)),
];

/** Whether a read succeeds in good time. */
export function storeAnswers({ database }: Broker): Promise<boolean> {
  return Promise.race([
    database.all("SELECT 1 FROM settings LIMIT 1", []).then(() => true, () => false),
    once(AbortSignal.timeout(STORE_PATIENCE_MS), "abort").then(() => false),
  ]);
}
