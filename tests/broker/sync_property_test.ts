import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { createDag, joined } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";

const picks = (minLength, maxLength) => fc.array(fc.nat(), { minLength, maxLength });

/** A small window makes a deep DAG, a large one a wide DAG. */
const HISTORY = fc.record({
  window: fc.constantFrom(1, 2, 5, 1000),
  steps: fc.array(
    fc.oneof(
      { weight: 30, arbitrary: fc.record({ parents: picks(1, 3) }) },
      { weight: 1, arbitrary: fc.record({ parents: picks(0, 0) }) },
      { weight: 2, arbitrary: fc.constant({ mergeAll: true }) },
      { weight: 1, arbitrary: fc.record({ refresh: picks(1, 2) }) },
    ),
    { minLength: 1, maxLength: 90, size: "max" },
  ),
  requests: fc.array(fc.record({ known: picks(0, 4), targets: picks(0, 2) }), {
    minLength: 12,
    maxLength: 12,
  }),
});

function reach(tips, reached = new Set()) {
  for (const tip of tips) if (!reached.has(tip)) reach(tip.parents, reached.add(tip));
  return reached;
}

integration(
  "a sync is the naive set difference, for any DAG and any known and target heads",
  async () => {
    await using broker = await startBroker();
    const root = await Api.of(broker);
    const ids = (commits) => commits.map(({ id }) => id);

    const property = fc.asyncProperty(HISTORY, async ({ window, steps, requests }) => {
      const dag = await createDag();
      const commits = [{ ...await dag.commit(), parents: [] }];
      const hidden = new Set();
      const heads = () =>
        commits.filter((one) => !commits.some(({ parents }) => parents.includes(one)));
      const choose = (numbers, among = Infinity) =>
        numbers.map((n) => commits.at(-1 - n % Math.min(among, commits.length)));
      let sent = 0;
      const flush = () =>
        sent < commits.length &&
        root.ok("POST", `${dag.path}/events`, joined(commits.slice(sent, sent = commits.length)));

      for (const step of steps as Record<string, never>[]) {
        if (step.refresh) {
          const named = choose(step.refresh);
          await flush();
          await root.ok("POST", `${dag.path}/refresh`, await dag.refresh(named));
          reach(named.flatMap(({ parents }) => parents), hidden);
        } else {
          const parents = step.mergeAll ? heads() : choose(step.parents, window);
          commits.push({ ...await dag.commit(parents), parents });
        }
      }
      await flush();

      const topic = await root.ok("GET", dag.path);
      assert.deepEqual([topic.heads, topic.commits], [ids(heads()), commits.length - hidden.size]);
      for (const request of requests) {
        const [known, targets] = [choose(request.known), choose(request.targets)];
        const missing = reach(targets.length > 0 ? targets : heads()).difference(reach(known))
          .difference(hidden);
        const answer = await root.ok("POST", `${dag.path}/sync`, {
          known_heads: [...ids(known), dag.id],
          target_heads: ids(targets),
        });
        assert.deepEqual(
          answer.map(({ commit_id }) => commit_id),
          ids(commits.filter((one) => missing.has(one))),
        );
      }
    });
    await fc.assert(property, {
      seed: 20270105,
      numRuns: Number(Deno.env.get("COUNTERSIGN_TEST_RUNS") ?? 30),
    });
  },
);
