import assert from "node:assert/strict";
import * as protocol from "../../protocol/envelope/mod.ts";
import { sampleEnvelope } from "./envelope_fixtures.ts";

const { covers, intersect, matches, parsePattern, parseSubject, subjectFor } = protocol;
const P = protocol.workspacePrefix("acme", "ops");
const PARAMS = {
  tenant_id: "acme",
  workspace_id: "ops",
  thread_id: "t1",
  conductor_id: "c1",
  command_id: "k1",
};

Deno.test("an identifier is 1 to 63 lower-case letters, digits and hyphens", () => {
  for (const text of ["a", "-", "9".repeat(63)]) assert.equal(protocol.parseIdentifier(text), text);
  for (const text of ["", "A", "a.b", "*", ">", "a b", "a\n", "é", "a".repeat(64), 7, null]) {
    assert.throws(() => protocol.parseIdentifier(text), protocol.BadIdentifierError);
  }
});

Deno.test("every type's subject parses back to that type and its tokens", () => {
  assert.equal(subjectFor("tool.call", PARAMS), `${P}.thread.t1.event.tool.call`);
  assert.equal(subjectFor("command.result", PARAMS), `${P}.conductor.c1.result.k1.command.result`);
  for (const type of protocol.allEventTypes()) {
    const subject = subjectFor(type, PARAMS);
    const parsed = parseSubject(subject);
    assert.equal(parsed.type, type);
    assert.equal(subjectFor(type, parsed.params), subject);
  }
});

Deno.test("a subject is refused for an unknown type, a bad token or its length", () => {
  assert.throws(() => subjectFor("constructor", PARAMS), protocol.UnknownEventTypeError);
  for (const thread_id of [undefined, "", "*"]) {
    assert.throws(() => subjectFor("tool.call", { ...PARAMS, thread_id }), {
      name: "BadIdentifierError",
      message: /^thread_id/,
    });
  }
  const long = "a".repeat(63);
  const ofLength = (length) =>
    subjectFor("command.result", {
      tenant_id: long,
      workspace_id: long,
      conductor_id: long,
      command_id: "a".repeat(length - 247),
    });
  assert.equal(ofLength(255).length, protocol.SUBJECT_MAX_LENGTH);
  assert.throws(() => ofLength(256), protocol.SubjectTooLongError);
});

Deno.test("a malformed subject belongs to no type", () => {
  const tails = ["audit.tool.call", "thread.*.event.tool.call", "thread.t1.other.tool.call", ""];
  for (const tail of tails) {
    assert.throws(() => parseSubject(`${P}.${tail}`), protocol.UnknownEventTypeError);
  }
});

Deno.test("a command travels under its destination, and a result under its source", () => {
  const subjectOf = (event_type, more = {}) =>
    protocol.builtInCatalog.subjectOf(sampleEnvelope({
      event_type,
      source_conductor_id: "from",
      destination_conductor_id: "to",
      payload: { command_id: "k1", conductor_id: "smuggled" },
      ...more,
    }));
  assert.equal(subjectOf("command.requested"), `${P}.conductor.to.command.command.requested`);
  assert.equal(subjectOf("command.result"), `${P}.conductor.from.result.k1.command.result`);
  assert.throws(
    () => subjectOf("command.result", { source_conductor_id: undefined }),
    /source_conductor_id is missing/,
  );
});

Deno.test("streams are resolved for one workspace", () => {
  const shared = { discard: "old", replicas: 3, duplicateWindowMs: 7_200_000 };
  assert.deepEqual(protocol.streamsFor("acme", "ops", 3), [{
    name: "OL_EVENTS_ops",
    subjects: [`${P}.audit.>`, `${P}.conductor.*.result.*.>`, `${P}.thread.*.event.>`],
    retention: "limits",
    maxAgeMs: 90 * 86_400_000,
    ...shared,
  }, {
    name: "OL_COMMANDS_ops",
    subjects: [`${P}.conductor.*.command.>`],
    retention: "workqueue",
    maxAgeMs: 86_400_000,
    ...shared,
  }]);
});

Deno.test("a faulty pattern is a bad request", () => {
  for (const text of ["", "a..b", "a.", ">.a", "a*", "a b", "a\r\nPUB", "a".repeat(256)]) {
    assert.throws(() => parsePattern(text), { code: "bad_request" });
  }
});

Deno.test("matching, covering and intersecting agree with the sets that patterns stand for", () => {
  const words = (tokens, most) =>
    most === 0 ? [] : [[], ...words(tokens, most - 1)].flatMap((w) => tokens.map((t) => [...w, t]));
  const subjects = words(["a", "ab", "c"], 4).map((word) => word.join("."));
  const patterns = words(["a", "ab", "*", ">"], 3).filter((p) => !p.slice(0, -1).includes(">"));
  const setOf = (pattern) => {
    const text = pattern.join("\\.").replaceAll("*", "\\w+").replace(">", ".+");
    return new Set(subjects.filter(RegExp.prototype.test, new RegExp(`^${text}$`)));
  };
  const sets = new Map<string[], Set<unknown>>(patterns.map((p) => [p, setOf(p)]));
  for (const [a, inA] of sets) {
    assert.deepEqual(new Set(subjects.filter((subject) => matches(a, subject))), inA);
    for (const [b, inB] of sets) {
      assert.equal(covers(a, b), inA.isSupersetOf(inB), `${a} over ${b}`);
      assert.deepEqual(setOf(intersect(a, b) ?? []), inA.intersection(inB));
    }
  }
});
