import assert from "node:assert/strict";
import { ed25519, ED25519_TORSION_SUBGROUP } from "@noble/curves/ed25519.js";
import { bytesToNumberLE, numberToBytesLE } from "@noble/curves/utils.js";
import { sha512 } from "@noble/hashes/sha2.js";
import * as fc from "fast-check";
import { base64url, isKeyId, keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import { isSoundKey, parseSignature, verifySignature } from "../../protocol/keys/signature.ts";

// RFC 8032, section 7.1, test 2.
const SECRET = Uint8Array.fromHex(
  "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb",
);
const KEY = Uint8Array.fromHex("3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c");
const MESSAGE = Uint8Array.of(0x72);
const SIGNATURE = Uint8Array.fromHex(
  "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da" +
    "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00",
);
const IDENTITY = ed25519.Point.ZERO.toBytes();
const ORDER = ed25519.Point.Fn.ORDER;

Deno.test("a signature verifies for its own message only", async () => {
  assert.equal(await verifySignature(KEY, MESSAGE, SIGNATURE), true);
  assert.equal(await verifySignature(KEY, Uint8Array.of(0x73), SIGNATURE), false);
  assert.equal(await verifySignature(KEY, MESSAGE, SIGNATURE.subarray(1)), false);
  assert.equal(await verifySignature(KEY.subarray(1), MESSAGE, SIGNATURE), false);
});

Deno.test("a small-order key verifies nothing, though the equation holds", async () => {
  const signature = Uint8Array.of(...ed25519.Point.BASE.toBytes(), ...numberToBytesLE(1n, 32));
  assert.equal(ed25519.verify(signature, MESSAGE, IDENTITY, { zip215: true }), true);
  assert.equal(await verifySignature(IDENTITY, MESSAGE, signature), false);
  for (const point of ED25519_TORSION_SUBGROUP) assert(!isSoundKey(Uint8Array.fromHex(point)));
});

Deno.test("a signature whose R has small order is refused, though the equation holds", async () => {
  const { scalar } = ed25519.utils.getExtendedPublicKey(SECRET);
  const challenge = bytesToNumberLE(sha512(Uint8Array.of(...IDENTITY, ...KEY, ...MESSAGE)));
  const signature = Uint8Array.of(...IDENTITY, ...numberToBytesLE(challenge * scalar % ORDER, 32));
  assert.equal(ed25519.verify(signature, MESSAGE, KEY, { zip215: true }), true);
  assert.equal(await verifySignature(KEY, MESSAGE, signature), false);
});

Deno.test("a signature cannot be respelt by adding the group's order to S", async () => {
  const s = numberToBytesLE(bytesToNumberLE(SIGNATURE.subarray(32)) + ORDER, 32);
  const respelt = Uint8Array.of(...SIGNATURE.subarray(0, 32), ...s);
  assert.equal(await verifySignature(KEY, MESSAGE, respelt), false);
});

Deno.test("any key and signature survive their text forms", () => {
  fc.assert(
    fc.property(fc.uint8Array({ minLength: 64, maxLength: 64 }), (bytes) => {
      const key = bytes.slice(32);
      assert.deepEqual(parseSignature(base64url(bytes)), bytes);
      assert.deepEqual(parsePublicKey(base64url(key)), key);
      assert(isKeyId(keyIdOf(key)));
    }),
    { seed: 1 },
  );
});

Deno.test("keys and signatures have one spelling each", () => {
  const others = (text) => [`${text}=`, `${text}\n`, text.slice(1), `${text.slice(0, -1)}B`, ""];
  for (const text of others(base64url(SIGNATURE))) {
    assert.throws(() => parseSignature(text), { code: "invalid_signature" });
  }
  for (const text of others(base64url(KEY))) {
    assert.throws(() => parsePublicKey(text), { code: "bad_request" });
  }
});
