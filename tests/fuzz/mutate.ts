// Small changes to valid input, which get much further into a parser than noise does.
import { Buffer } from "node:buffer";
import type { Random } from "../faults/campaign.ts";

/** Lengths that lie, in LEB128, and pieces of JSON and UTF-8 that parsers get wrong. */
const SPLINTERS = [
  ..."00 01 7f 80 ff 8000 ffff03 ffffffff0f ffffffffffffffffff01 efbbbf eda080 c080".split(" ")
    .map((hex) => Uint8Array.fromHex(hex)),
  ...'" \\ \\u \\ud800 \\u0000 [ { } , : . * > - 1e999 \n \r\n %'.split(" ")
    .map((text) => Buffer.from(text)),
];

export function mutateBytes(random: Random, bytes: Uint8Array): Uint8Array {
  for (let left = 1 + random.below(3); left > 0; left--) {
    const at = random.below(bytes.length + 1);
    const from = random.below(bytes.length + 1);
    const [removed, added] = random.pick<[number, Uint8Array]>([
      [1, Uint8Array.of(bytes[at] ^ 1 << random.below(8))],
      [random.below(2), random.pick(SPLINTERS)],
      [random.below(2), random.pick(SPLINTERS)],
      [random.pick([1, 33, Infinity]), new Uint8Array()],
      [0, bytes.subarray(from, from + random.below(70))],
    ]);
    bytes = new Uint8Array(
      Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]),
    );
  }
  return bytes;
}

export const mutateText = (random: Random, text: string) =>
  new TextDecoder().decode(mutateBytes(random, Buffer.from(text)));

export const ODD_TEXTS = [
  ...["", " ", "0", "-1", "now", "9007199254740993", "0_0", "1_99", "*", ">", "a.>.b", "..", "\0"],
  ...[
    "__proto__",
    "constructor",
    "'; DROP TABLE keys; --",
    "a\n💥",
    "a".repeat(63),
    "a".repeat(300),
  ],
  ...["0000-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z", "2027-02-30T00:00:00.000Z"],
];
const ODD_VALUES: unknown[] = [
  ...[null, true, 0, -1, 0.5, 2 ** 31, 2 ** 53 - 1, 1e300, [], [[]], [null], {}, { length: 1 }],
  ...ODD_TEXTS,
];

/** A copy in which one member, at any depth, is removed, replaced, repeated or added. */
export function mutateJson(random: Random, value, names: string[] = []) {
  if (typeof value === "string" && random.below(2)) return mutateText(random, value);
  if (typeof value !== "object" || value === null) return random.pick(ODD_VALUES);
  const entries = Object.entries(value);
  const at = random.below(entries.length + 1);
  const [name, member] = entries[at] ?? [random.pick([...names, "extra", "__proto__"]), null];
  entries.splice(
    at,
    1,
    ...random.pick<[string, unknown][]>([
      [],
      [[name, member], [name, member]],
      [[name, random.pick(ODD_VALUES)]],
      [[name, mutateJson(random, member, names)]],
      [[name, mutateJson(random, member, names)]],
    ]),
  );
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** JSON that is wrong either in its bytes or in its shape. */
export function mutateDocument(random: Random, value): Uint8Array {
  return random.below(3)
    ? Buffer.from(JSON.stringify(mutateJson(random, value)))
    : mutateBytes(random, Buffer.from(JSON.stringify(value)));
}
