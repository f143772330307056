import assert from "node:assert/strict";
import { LONG, SEED } from "../faults/campaign.ts";
import { integration } from "../support/permissions.ts";
import type { Sabotage } from "./meddler.ts";
import { simulate } from "./simulation.ts";

integration("random histories agree with the model", async () => {
  const total = new Map<string, number>();
  for (let seed = SEED; seed < SEED + (LONG ? 20 : 1); seed++) {
    await simulate(seed, total);
  }
  if (LONG) console.table([...total].sort());
  if (SEED !== 1) return;
  // A history in which everything is refused would agree with the model too.
  for (const kind of ["envelope", "delegation", "revocation", "commit", "refresh", "ack"]) {
    assert.ok(total.has(`${kind} stored`) && total.has(`${kind} duplicate`), kind);
  }
  assert.ok(total.has("envelope removed") && total.has("follower promoted"));
});

const without = (sql: RegExp): Sabotage => (statements) =>
  statements.filter((one) => !sql.test(one.sql));

const BUGS: [string, Sabotage, RegExp][] = [
  [
    "acknowledges revocations without storing them",
    (statements) =>
      statements.some(({ params }) => params.includes("revocation")) ? [] : statements,
    /an acknowledged record is in the log|verdict/,
  ],
  ["forgets what a key has stored", without(/INTO usage/), /the verdict on/],
  ["hides nothing at a refresh", without(/SET hidden_offset/), /a sync|the verdict on refresh/],
  ["forgets leases", without(/INTO leased/), /a pull/],
];

for (const [name, sabotage, symptom] of BUGS) {
  integration(`the model catches a broker that ${name}`, async () => {
    await assert.rejects(simulate(1, new Map(), sabotage), symptom);
  });
}
