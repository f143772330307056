import assert from "node:assert/strict";
import * as fc from "fast-check";
import {
  canonicalForms,
  canonicalize,
  canonicalJson,
  isPlainlyCanonical,
  parseJson,
  readJson,
  signingBytes,
} from "../../protocol/json.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { bytesOf, textOf, utf8 } from "./envelope_fixtures.ts";

const parse = (text) => parseJson(utf8(text));
const canonical = (text) => textOf(canonicalize(utf8(text)));
const malformed = (message) => ({ code: "malformed_envelope", message });

Deno.test("a BOM, CRLF, spacing, escapes and key order leave the canonical form alone", () => {
  assert.equal(canonical('\uFEFF{\r\n "b" : 1.0,\r\n "\\u0061": [ ]}\r\n'), '{"a":[],"b":1}');
});

Deno.test("a repeated key is refused by name, however it is spelt or nested", () => {
  assert.throws(() => parse('{"a":1,"a":1}'), malformed(/"a" appears twice/));
  assert.throws(() => parse('[{"x":{"k":{"z":0},"\\u006b":2}}]'), malformed(/"k" appears twice/));
  assert.throws(() => parse('{"__proto__":1,"__proto__":2}'), malformed(/__proto__/));
  assert.deepEqual(parse('{"a":{"a":"\\":\\\\"},"b":":"}'), { a: { a: '":\\' }, b: ":" });
});

Deno.test("text that is not whole Unicode is refused", () => {
  assert.throws(() => parse('["\\ud800"]'), malformed(/lone surrogate/));
  assert.throws(() => parse('{"\\udc00":1}'), malformed(/lone surrogate/));
  assert.throws(() => parseJson(Uint8Array.of(0x22, 0xff, 0x22)), malformed(/UTF-8/));
  assert.equal(parse('"\\ud83d\\ude00"'), "😀");
});

Deno.test("an integer is refused just when canonicalising would change its value", () => {
  const changed = [
    "9007199254740993",
    "-9007199254740993",
    "18446744073709551616",
    "9".repeat(400),
  ];
  for (const text of changed) assert.throws(() => parse(`[${text}]`), malformed(/would change/));
  assert.throws(() => parse("1e400"), malformed(/overflows/));
  assert.equal(
    canonical('[9007199254740992,1000000000000000000000,0.12345678901234567,"9007199254740993"]'),
    '[9007199254740992,1e+21,0.12345678901234566,"9007199254740993"]',
  );
});

Deno.test("broken syntax is malformed", () => {
  for (const text of ["", " ", "{", '"open', "{'a':1}", "[1,]", "{} {}", "nul"]) {
    assert.throws(() => parse(text), malformed(/not JSON/));
  }
});

Deno.test("depth and size are allowed up to their limits and no further", () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  assert.equal(canonical(nested(LIMITS.jsonDepth)), nested(LIMITS.jsonDepth));
  assert.throws(() => parse(nested(LIMITS.jsonDepth + 1)), { code: "too_large" });
  const list = (values) => Array(values - 1).fill(null);
  const object = (values) => Object.fromEntries(list(values).entries());
  for (const make of [list, object]) {
    assert.deepEqual(parseJson(bytesOf(make(LIMITS.jsonValues))), make(LIMITS.jsonValues));
    assert.throws(() => parseJson(bytesOf(make(LIMITS.jsonValues + 1))), { code: "too_large" });
  }
});

Deno.test("__proto__ and toJSON are keys like any other", () => {
  const text = '{"__proto__":{"a":1},"toJSON":"x"}';
  assert.equal(canonical(text), text);
  assert.equal(textOf(signingBytes(parse(text) as object)), text);
});

Deno.test("a value with no JSON form is refused", () => {
  for (const value of [undefined, { a: NaN }, [1n], "\ud800"]) {
    assert.throws(() => canonicalJson(value), { code: "malformed_envelope" });
  }
});

Deno.test("every canonical form parses, and is its own canonical form", () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "grapheme", maxDepth: 5 }), (value) => {
      assert.equal(canonical(JSON.stringify(value, null, 1)), canonicalJson(value));
      assert.equal(canonical(canonicalJson(value)), canonicalJson(value));
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("only the outermost signature is left out of the signing bytes", () => {
  const key = fc.constantFrom("a", "é", "signature", "signaturf", 'a,"signature', "z");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(fc.constantFrom("S", ',"signature":"S"'), fc.dictionary(key, tie("value"))),
  }));
  fc.assert(
    fc.property(fc.dictionary(key, value), (fields) => {
      const signed = { ...fields, signature: "S" };
      const { signature: _, ...unsigned } = signed;
      const forms = canonicalForms(signed);
      assert.equal(textOf(forms.canonical), canonicalJson(signed));
      assert.equal(textOf(forms.signingBytes), canonicalJson(unsigned));
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("text is taken as canonical only if it is", () => {
  const plainly = (text) => isPlainlyCanonical(text, readJson(utf8(text)).value);
  assert.ok(plainly('{"":[{"a":1e+21,"b":"\\u001f"}],"é":null}'));
  const others = ['[{"b":1,"a":2}]', '{"a": 1}', "[1.0]", "[-0]", '["\\u0061"]', '{"9":0,"10":0}'];
  assert.deepEqual(others.filter(plainly), []);

  const key = fc.constantFrom("", "a", "b", "9", "10", "__proto__", "toJSON", "\uFB33", "😂");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      fc.jsonValue({ maxDepth: 1 }),
      fc.dictionary(key, tie("value"), { maxKeys: 3 }),
    ),
  }));
  let recognised = 0;
  fc.assert(
    fc.property(value, (one) => {
      for (const text of [JSON.stringify(one), canonicalJson(one)].filter(plainly)) {
        assert.equal(text, canonical(text));
        recognised++;
      }
    }),
    { seed: 8785, numRuns: 2000 },
  );
  assert.ok(recognised > 1000);
});
