// Checks against the fixtures of ObserverLoop/protocol and cyberphone/json-canonicalization.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import {
  builtInRegistry,
  canonicalize,
  decodeEnvelope,
  encodeEnvelope,
  EVENT_TYPES,
  parseSubject,
  readEnvelope,
  signingBytes,
  validateEnvelope,
} from "../../protocol/envelope/mod.ts";
import { Signer } from "../../protocol/keys/signer.ts";

const DATA = new URL("../../../shared/data/", import.meta.url);
const read = (path) => Deno.readFileSync(new URL(path, DATA));
const readJson = (path) => JSON.parse(new TextDecoder().decode(read(path)));
const list = (path) => [...Deno.readDirSync(new URL(path, DATA))].map(({ name }) => name).sort();

/** The fixtures give their reasons in prose. Those not listed are schema violations. */
const CODES = {
  "identifier-uppercase.json": "bad_identifier",
  "identifier-with-dot.json": "bad_identifier",
  "identifier-with-wildcard.json": "bad_identifier",
  "unknown-event-type.json": "unknown_event_type",
  "unsupported-major.json": "unsupported_major",
};

Deno.test("the 26 valid envelopes are accepted, and cover every type", async (t) => {
  const names = list("envelopes/valid/");
  const types = new Set();
  for (const name of names) {
    await t.step(name, () => {
      const bytes = read(`envelopes/valid/${name}`);
      const { envelope, subject, canonical } = readEnvelope(bytes, builtInRegistry);
      assert.equal(parseSubject(subject).type, envelope.event_type);
      assert.deepEqual(encodeEnvelope(decodeEnvelope(bytes)), canonical);
      types.add(envelope.event_type);
    });
  }
  assert.equal(names.length, 26);
  assert.deepEqual(types, new Set(EVENT_TYPES));
});

Deno.test("the 28 invalid envelopes are refused, each with its code", async (t) => {
  const names = list("envelopes/invalid/");
  for (const name of names) {
    await t.step(name, () => {
      const { envelope } = readJson(`envelopes/invalid/${name}`);
      const code = CODES[name] ?? "schema_violation";
      assert.throws(() => validateEnvelope(envelope), { code });
      const bytes = new TextEncoder().encode(JSON.stringify(envelope));
      assert.throws(() => readEnvelope(bytes, builtInRegistry), {
        code: name === "delegation-chain-too-deep.json" ? "chain_too_deep" : code,
      });
    });
  }
  assert.equal(names.length, 28);
});

Deno.test("every signing vector is reproduced", async (t) => {
  const key = readJson("envelopes/signing/key.json");
  const vectors = readJson("envelopes/signing/vectors.json");
  for (const { name, envelope, canonical_base64, canonical_sha256, signature } of vectors) {
    await t.step(name, async () => {
      const bytes = signingBytes(envelope);
      assert.equal(bytes.toBase64(), canonical_base64);
      assert.equal(createHash("sha256").update(bytes).digest("hex"), canonical_sha256);
      assert.deepEqual(readEnvelope(encodeEnvelope(envelope), builtInRegistry).signingBytes, bytes);
      const signer = await Signer.from({
        ...envelope,
        kty: "OKP",
        crv: "Ed25519",
        x: key.public_key_base64url,
        d: key.seed_base64url,
      });
      assert.equal(signer.keyId, key.key_id);
      assert.equal((await signer.sign(envelope)).signature, signature);
    });
  }
  assert.equal(vectors.length, 26);
});

Deno.test("the RFC 8785 cases come out byte for byte", async (t) => {
  const names = list("jcs/input/");
  for (const name of names) {
    await t.step(name, () => {
      assert.deepEqual(canonicalize(read(`jcs/input/${name}`)), read(`jcs/output/${name}`));
    });
  }
  assert.equal(names.length, 6);
});
