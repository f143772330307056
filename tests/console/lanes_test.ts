import assert from "node:assert/strict";
import * as fc from "fast-check";
import { layOut } from "../../console/views/lanes.ts";

/** Commits by position, newest first. Position 0 stands for a parent on an older page. */
const dags = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { maxLength: 40 }).map((picks) =>
  picks.map((some, at) => ({
    position: at + 1,
    parents: [...new Set(some.map((pick) => pick % (at + 1)))],
  })).reverse()
);

Deno.test("every parent on the page gets one edge, which crosses no commit", () => {
  fc.assert(
    fc.property(dags, (commits) => {
      const { lanes, edges, width } = layOut(commits);
      assert.deepEqual(
        edges.map(({ from, to }) => `${commits[from].position} ${commits[to].position}`).sort(),
        commits.flatMap(({ position, parents }) =>
          parents.filter(Boolean).map((parent) => `${position} ${parent}`)
        ).sort(),
      );
      for (const { from, to, via } of edges) {
        assert.ok(via < width && !lanes.slice(from + 1, to).includes(via));
      }
    }),
    { seed: 9, numRuns: 300 },
  );
});

Deno.test("a straight history takes one lane", () => {
  const commits = [3, 2, 1].map((position) => ({ position, parents: [position - 1] }));
  assert.deepEqual(layOut(commits).lanes, [0, 0, 0]);
});
