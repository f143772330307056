import assert from "node:assert/strict";
import * as protocol from "../../protocol/envelope/mod.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { bytesOf, sampleEnvelope, textOf, utf8 } from "./envelope_fixtures.ts";

const read = (bytes) => protocol.readEnvelope(bytes, protocol.builtInRegistry);
const validate = (changes) => protocol.validateEnvelope(sampleEnvelope(changes));
const saying = (text) => ({ payload: { role: "human", text } });

Deno.test("an envelope is read into its subject, its canonical form and its signing bytes", () => {
  const envelope = sampleEnvelope({ protocol_version: "1.99", zone: { é: [1] } });
  const result = read(utf8(`\uFEFF${JSON.stringify(envelope, null, 2).replaceAll("\n", "\r\n")}`));
  assert.deepEqual(result, {
    envelope,
    subject: "ol.v1.tenant.acme.workspace.ops.thread.t1.event.chat.message",
    canonical: protocol.canonicalize(bytesOf(envelope)),
    signingBytes: protocol.signingBytes(envelope),
  });
  assert.match(textOf(result.signingBytes), /"zone":\{"é":\[1\]\}\}$/);
});

Deno.test("faults are found in order: version, type, envelope, payload, identifiers", () => {
  const faults = [
    [{ protocol_version: "2.0" }, protocol.UnsupportedMajorError, /^protocol_version/],
    [{ event_type: "chat.shout" }, protocol.UnknownEventTypeError, /^event_type "chat.shout"/],
    [{ sequence: -1 }, protocol.SchemaViolationError, /^sequence must be >= 0; got -1/],
    [{ payload: { role: "human" } }, protocol.SchemaViolationError, /^payload.text is required/],
    [{ event_id: "E1" }, protocol.BadIdentifierError, /^event_id must be/],
  ] as const;
  for (const [at, [, { name }, message]] of faults.entries()) {
    const changes = Object.assign({}, ...faults.slice(at).map(([change]) => change));
    assert.throws(() => validate(changes), { name, message });
  }
});

Deno.test("a refusal names the field", () => {
  const actor = { user_id: "A.B", email: "a@b", authenticated_at: "2026-03-01T09:00:00.000Z" };
  const resolved = { interaction_id: "i1", resolution: "allowed", actor };
  const cases = [
    [{ source_conductor_id: "c" }, /^conductor_epoch is required with source_conductor_id/],
    [{ trust_domain: "mine" }, /^trust_domain must be one of "tenant", "saas-attested"/],
    [{ event_type: 7 }, /^event_type must be a string/],
    [{ expires_at: "2026-02-30T00:00:00.000Z" }, /^expires_at must be a real instant/],
    [{ delegation_chain: ["A"] }, /^delegation_chain.0 must be 1 to 63/],
    [{ payload: { role: "human", text: "", "a\nb": 1 } }, /^payload."a\\nb" is not in the schema/],
    [{ event_type: "permission.resolved", payload: resolved }, /^payload.actor.user_id must be 1/],
  ] as const;
  for (const [changes, message] of cases) assert.throws(() => validate(changes), { message });
});

Deno.test("a string's length is counted in code points", () => {
  const limit = 1024 * 1024;
  assert.ok(validate(saying("😀".repeat(limit))));
  assert.throws(() => validate(saying("a".repeat(limit + 1))), /payload.text must have at most/);
  const actor = { user_id: "u", email: "😀😀", authenticated_at: "2026-03-01T09:00:00.000Z" };
  assert.throws(
    () => validate({ payload: { role: "human", text: "", actor } }),
    /email must have 3/,
  );
});

Deno.test("a chain of three breaks the schema, and is too deep for a broker", () => {
  const envelope = sampleEnvelope({ delegation_chain: ["a", "b", "c"] });
  assert.throws(() => protocol.validateEnvelope(envelope), protocol.SchemaViolationError);
  assert.throws(() => read(bytesOf(envelope)), { code: "chain_too_deep", cause: envelope });
});

Deno.test("what is no object, has no subject or is too large is refused", () => {
  assert.throws(() => read(utf8("[]")), { code: "malformed_envelope", cause: [] });
  assert.throws(() => read(bytesOf(sampleEnvelope({ thread_id: undefined }))), {
    code: "bad_identifier",
  });
  assert.throws(() => read(new Uint8Array(LIMITS.envelopeBytes + 1)), { code: "too_large" });
  const text = JSON.stringify(sampleEnvelope({ n: "GROW", pad: "" })).replace('"GROW"', "1e20");
  const full = text.replace('""', `"${" ".repeat(LIMITS.envelopeBytes - text.length)}"`);
  assert.throws(() => read(utf8(full)), { code: "too_large" });
});

Deno.test("an instant has one spelling", () => {
  const text = "2024-02-29T23:59:59.999Z";
  assert.equal(protocol.formatTime(protocol.parseTime(text)), text);
  const others = [
    "2023-02-29T00:00:00.000Z",
    "2024-01-01T24:00:00.000Z",
    "2024-01-01T00:00:60.000Z",
  ];
  for (const other of [...others, "2024-01-01T00:00:00Z", "2024-01-01T00:00:00.000+00:00"]) {
    assert.throws(() => protocol.parseTime(other), protocol.SchemaViolationError);
    assert.throws(
      () => protocol.decodeEnvelope(bytesOf(sampleEnvelope({ expires_at: other }))),
      /expires_at/,
    );
  }
});

Deno.test("encoding normalises dates, and decoding keeps unknown fields", () => {
  const envelope = sampleEnvelope({ extra: [true] });
  const occurred_at = new Date("2026-03-01T10:00:00+01:00");
  const bytes = protocol.encodeEnvelope({ ...envelope, occurred_at });
  assert.deepEqual(protocol.decodeEnvelope(bytes), envelope);
});

Deno.test("a version is MAJOR.MINOR", () => {
  assert.deepEqual(protocol.parseProtocolVersion("12.34"), { major: 12, minor: 34 });
  for (const text of ["1", "1.", "v1.3", "1.3.0", "-1.3", 1.3]) {
    assert.throws(() => protocol.checkProtocolVersion(text), protocol.SchemaViolationError);
  }
});

Deno.test("the built-in tables answer with copies, and with nothing for an unknown type", () => {
  protocol.allEventTypes().pop();
  protocol.capabilitiesFor("chat.message").pop();
  protocol.trustDomainsFor("chat.message").pop();
  assert.equal(protocol.allEventTypes().length, 15);
  assert.deepEqual(protocol.capabilitiesFor("chat.message"), ["thread.write"]);
  assert.deepEqual(protocol.trustDomainsFor("chat.message"), ["tenant", "saas-attested"]);
  assert.equal(protocol.durabilityFor("tool.call"), "jetstream");
  assert.equal(protocol.parseEventType("tool.call"), "tool.call");
  const { capabilitiesFor, trustDomainsFor, durabilityFor, parseEventType } = protocol;
  for (const lookUp of [capabilitiesFor, trustDomainsFor, durabilityFor, parseEventType]) {
    assert.equal(lookUp("toString"), undefined);
  }
  for (const type of protocol.EVENT_TYPES) {
    assert.equal(JSON.parse(protocol.schemaFiles()[protocol.schemaPathFor(type)]).title, type);
  }
});
