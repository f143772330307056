import assert from "node:assert/strict";
import { canonicalJson, signingBytes } from "../../protocol/json.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import { readStatement } from "../../protocol/keys/read.ts";
import { Signer } from "../../protocol/keys/signer.ts";

const signer = await Signer.from(generateCredential("acme"));
const bytes = (text) => new TextEncoder().encode(text);
const key = { trust_domain: "tenant", public_key: generateCredential("acme").x };
const sign = (fields) => signer.sign({ tenant_id: "acme", ...fields });
const STATEMENTS = {
  delegation: await sign({
    kind: "delegation",
    delegation_id: "agent",
    ...key,
    capabilities: ["thread.write"],
    expires_at: "2030-01-01T00:00:00.000Z",
    subjects: ["ol.v1.>"],
    topics: ["A".repeat(44)],
  }),
  revocation: await sign({ kind: "revocation", delegation_id: "agent", reason: "done" }),
  root: await sign({ kind: "root", ...key }),
  epoch: await sign({
    kind: "epoch",
    epoch: 2,
    node_key_id: signer.keyId,
    offset: 7,
    events_hash: "ab".repeat(32),
  }),
};

function read(kind, changes = {}) {
  return readStatement(bytes(JSON.stringify({ ...STATEMENTS[kind], ...changes })), kind);
}

Deno.test("a statement has one canonical form, however it was written", () => {
  for (const statement of Object.values(STATEMENTS)) {
    const text = `\uFEFF${JSON.stringify(statement, null, 2)}`.replaceAll("\n", "\r\n");
    assert.deepEqual(readStatement(bytes(text), statement.kind), {
      statement,
      canonical: bytes(canonicalJson(statement)),
      signingBytes: signingBytes(statement),
    });
  }
});

Deno.test("nothing else passes for a statement", () => {
  for (const kind of Object.keys(STATEMENTS)) {
    assert.throws(() => read(kind, { payload: {} }), { code: "schema_violation" });
    assert.throws(() => read(kind, { kind: "checkpoint" }), { code: "schema_violation" });
  }
  assert.throws(() => readStatement(bytes("null"), "root"), { code: "schema_violation" });
  assert.throws(() => readStatement(bytes("{"), "root"), { code: "bad_request" });
  assert.throws(() => read("revocation", { reason: "x".repeat(300_000) }), { code: "too_large" });
});

Deno.test("a faulty field is refused by name", () => {
  const smallOrder = base64url(new Uint8Array(32));
  const faults: [string, string, unknown, string][] = [
    ["delegation", "expires_at", undefined, "schema_violation"],
    ["delegation", "expires_at", "2030-02-30T00:00:00.000Z", "schema_violation"],
    ["delegation", "public_key", smallOrder, "schema_violation"],
    ["delegation", "subjects", ["a.>.b"], "schema_violation"],
    ["delegation", "topics", ["notes"], "schema_violation"],
    ["delegation", "agents", Array(1001).fill("a"), "schema_violation"],
    ["delegation", "max_bytes", -1, "schema_violation"],
    ["delegation", "workspaces", ["a.b"], "bad_identifier"],
    ["delegation", "delegation_chain", ["a", "b", "c"], "chain_too_deep"],
    ["revocation", "key_id", signer.keyId, "schema_violation"],
    ["revocation", "delegation_id", undefined, "schema_violation"],
    ["root", "trust_domain", "other", "schema_violation"],
    ["root", "public_key", smallOrder, "schema_violation"],
    ["epoch", "node_key_id", "node", "schema_violation"],
  ];
  for (const [kind, field, value, code] of faults) {
    assert.throws(() => read(kind, { [field]: value }), { code, message: new RegExp(field) });
  }
});
