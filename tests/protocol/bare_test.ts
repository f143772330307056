import assert from "node:assert/strict";
import * as fc from "fast-check";
import { decodeWith, encodeWith } from "../../protocol/bare.ts";

const malformed = { code: "malformed_event" };
const hex = (text) => Uint8Array.fromHex(text);

Deno.test("numbers are written as LEB128 and little-endian", () => {
  assert.equal(encodeWith((w) => w.uint(0).uint(127).uint(128)).toHex(), "007f8001");
  assert.equal(encodeWith((w) => w.uint(20_000).uint(624_485)).toHex(), "a09c01e58e26");
  assert.equal(
    encodeWith((w) => w.u64(2n ** 64n - 2n).u32(258)).toHex(),
    "feffffffffffffff02010000",
  );
  assert.throws(() => encodeWith((w) => w.u64(2n ** 64n)), RangeError);
  assert.throws(() => encodeWith((w) => w.uint(-1)), RangeError);
});

Deno.test("every value comes back as it was written", () => {
  const values = fc.tuple(
    fc.maxSafeNat(),
    fc.bigInt(0n, 2n ** 64n - 1n),
    fc.string({ unit: "binary" }),
    fc.array(fc.option(fc.uint8Array({ maxLength: 6000, size: "max" }), { nil: undefined }), {
      maxLength: 4,
    }),
  );
  fc.assert(
    fc.property(values, ([n, big, text, list]) => {
      const bytes = encodeWith((w) =>
        w.uint(n).u64(big).string(text)
          .list(list, (_, item) => w.optional(item, (_, bytes) => w.bytes(bytes)))
      );
      assert.deepEqual(
        decodeWith(
          bytes,
          (r) => [r.uint(), r.u64(), r.string(), r.list(() => r.optional(() => r.bytes()))],
        ),
        [n, big, text, list],
      );
    }),
    { seed: 1, numRuns: 50 },
  );
});

Deno.test("only the shortest encoding is read", () => {
  assert.throws(() => decodeWith(hex("8100"), (r) => r.uint()), /padded/);
  assert.throws(() => decodeWith(hex("ffffffffffffff7f"), (r) => r.uint()), /too large/);
  assert.throws(() => decodeWith(hex("02"), (r) => r.bool()), malformed);
  assert.throws(() => decodeWith(hex("0100"), (r) => r.u8()), /follow/);
  assert.throws(() => decodeWith(hex("01ff"), (r) => r.string(), "bad_request"), {
    code: "bad_request",
  });
});

Deno.test("a length that the input cannot hold fails before any item is read", () => {
  const lie = hex("ffffffffff0f00");
  assert.throws(() => decodeWith(lie, (r) => r.list(() => assert.fail())), malformed);
  assert.throws(() => decodeWith(lie, (r) => r.bytes()), malformed);
});
