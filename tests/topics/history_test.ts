import assert from "node:assert/strict";
import * as fc from "fast-check";
import type { Entry } from "../../client/topics/commit.ts";
import { History } from "../../client/topics/history.ts";

const steps = fc.array(
  fc.record({
    publisher: fc.constantFrom("a", "b", "c"),
    back: fc.uniqueArray(fc.nat(5), { maxLength: 3 }),
    snapshot: fc.nat(5).map((n) => n === 0),
    arrival: fc.nat(),
  }),
  { minLength: 1, maxLength: 40, size: "max" },
);

/** A DAG in which publishers do not follow their own commits. Each node knows its ancestors. */
function dag(steps) {
  const nodes = [];
  for (const [seq, { publisher, back, snapshot, arrival }] of steps.entries()) {
    const parents = back.flatMap((distance) => nodes[seq - 1 - distance] ?? []);
    const ancestors = new Set(parents.flatMap((parent) => [parent, ...parent.ancestors]));
    const writer = quiet();
    for (const node of nodes) if (ancestors.has(node)) writer.add(node);
    nodes.push({
      commit: { id: String(seq), parents: parents.map(({ commit }) => commit.id) },
      stamp: { publisher, seq: nodes.filter((n) => n.stamp.publisher === publisher).length + 1 },
      parentStamps: parents.map(({ stamp }) => stamp),
      covers: snapshot ? writer.coverageOf(writer.heads) : undefined,
      ancestors,
      arrival,
    });
  }
  const hidden = new Set(nodes.flatMap((node) => node.covers ? [...node.ancestors] : []));
  return { nodes, hidden, visible: nodes.filter((node) => !hidden.has(node)) };
}

const quiet = () => new History({ added() {}, covered() {} });
const shuffled = (nodes) => nodes.toSorted((a, b) => a.arrival - b.arrival);
const ids = (entries: Entry[]) => entries.map(({ commit }) => commit.id).sort();

/** Follows what an application would hold, and checks that no commit comes before its parents. */
function reader() {
  const held = new Set<string>();
  const hold = (node) => {
    if (node.covers) { for (const { commit } of node.ancestors) held.add(commit.id); }
    assert.ok(node.commit.parents.every((id) => held.has(id)));
    assert.ok(!held.has(node.commit.id));
    held.add(node.commit.id);
  };
  return { held, hold };
}

Deno.test("in any order, with or without hidden commits, a reader loses nothing and sees parents first", () => {
  fc.assert(
    fc.property(steps, (steps) => {
      const { nodes, hidden, visible } = dag(steps);
      const { held, hold } = reader();
      const history = new History({ added: hold, covered() {} });
      const sent = nodes.filter((node) => !hidden.has(node) || node.arrival % 3 === 0);
      for (const node of [...shuffled(sent), ...sent]) history.add(node);

      assert.deepEqual([held.size, history.waiting], [nodes.length, []]);
      assert.deepEqual(ids(history.entries), ids(visible));
      const heads = nodes.filter((node) => !nodes.some(({ ancestors }) => ancestors.has(node)));
      assert.deepEqual(ids(history.heads), ids(heads));
      history.entries.forEach(reader().hold);
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("a withheld parent is named as missing, whatever the snapshots cover", () => {
  fc.assert(
    fc.property(steps, fc.nat(), (steps, choice) => {
      const { visible } = dag(steps);
      const parents = visible.filter(({ commit: { id } }) =>
        visible.some(({ commit }) => commit.parents.includes(id))
      );
      fc.pre(parents.length > 0);
      const withheld = parents[choice % parents.length];
      const history = quiet();
      for (const node of shuffled(visible)) if (node !== withheld) history.add(node);
      assert.notDeepEqual(history.waiting, []);
      if (!withheld.covers) assert.deepEqual(history.missing, [withheld.commit.id]);
    }),
    { seed: 1, numRuns: 300 },
  );
});
