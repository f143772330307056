import assert from "node:assert/strict";
import * as fc from "fast-check";
import { jsonObjects } from "../../cli/json_input.ts";
import { Refusal } from "../../protocol/errors.ts";

async function read(text, chunkSize = 65_536) {
  const bytes = new TextEncoder().encode(text);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  return await Array.fromAsync(
    jsonObjects(chunks()),
    ({ line, value }) => value instanceof Refusal ? `${line}: ${value.code}` : value,
  );
}

Deno.test("objects read the same in any layout, wherever the input is split", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'{}[]",:\\\n é😀') });
  const object = fc.record({ text, list: fc.array(fc.record({ text })) });
  const layouts = fc.constantFrom(
    (all) => all.map((one) => JSON.stringify(one)).join("\n"),
    (all) => `\uFEFF${all.map((one) => JSON.stringify(one)).join("\r\n\r\n")}\r\n`,
    (all) => all.map((one) => JSON.stringify(one, null, 2)).join("\n"),
    (all) => all.map((one) => JSON.stringify(one, null, 2).replace(/^ +/gm, "")).join("\n"),
    (all) => `${all.map((one) => JSON.stringify(one)).join("")}\n`,
    (all) => JSON.stringify(all),
    (all) => JSON.stringify(all, null, "\t").replaceAll("\n", "\r\n"),
  );
  const sizes = fc.oneof(fc.integer({ min: 1, max: 50 }), fc.integer({ min: 51, max: 2000 }));
  await fc.assert(
    fc.asyncProperty(fc.array(object), layouts, sizes, async (all, layout, size) => {
      assert.equal(JSON.stringify(await read(layout(all), size)), JSON.stringify(all));
    }),
    { seed: 1, numRuns: 200 },
  );
});

Deno.test("a broken line is named, and spoils no other", async () => {
  const faults = ['{"a":', '{"a":"cut', '{"a":[1,', "hello", "7", '{"a":1,"a":2}', "}"];
  for (const fault of faults) {
    assert.deepEqual(
      await read(`{"n":1}\n${fault}\n{"n":3}\n${fault}`),
      [{ n: 1 }, "2: malformed_envelope", { n: 3 }, "4: malformed_envelope"],
    );
  }
});

Deno.test("an oversized object is skipped", async () => {
  const huge = JSON.stringify({ text: "x".repeat(9 * 1024 * 1024) });
  assert.deepEqual(await read(`${huge}\n{"n":2}`), ["1: too_large", { n: 2 }]);
});
