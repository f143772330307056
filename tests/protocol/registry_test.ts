import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { collectRegistrySource, readEnvelope, Registry } from "../../protocol/envelope/mod.ts";
import { integration } from "../support/permissions.ts";
import { BUILD_REGISTRY, bytesOf, reading, sampleEnvelope } from "./envelope_fixtures.ts";

const load = async (files) => new Registry(await collectRegistrySource(reading(files))).check();
const deno = (...args) =>
  execFileSync(Deno.execPath(), args, {
    cwd: new URL("../../", import.meta.url),
    encoding: "utf8",
  });

Deno.test("a registry may have classes, tokens, capabilities and core types of its own", async () => {
  const registry = await load(BUILD_REGISTRY);
  const subjectOf = (event_type, payload, more = {}) =>
    readEnvelope(bytesOf(sampleEnvelope({ event_type, payload, ...more })), registry).subject;
  assert.equal(subjectOf("build.finished", { pipeline: "web" }), "ci.acme.ops.web.build.finished");
  assert.equal(subjectOf("typing", { agent_id: "a" }), "presence.a.typing");
  assert.equal(
    subjectOf("typing", { agent_id: "a" }, { source_agent_id: "b" }),
    "presence.b.typing",
  );
  assert.throws(() => subjectOf("build.finished", { pipeline: "w" }), { code: "schema_violation" });
  assert.throws(() => subjectOf("build.finished", { pipeline: "a.>" }), { code: "bad_identifier" });
  assert.throws(() => subjectOf("chat.message", {}), { code: "unknown_event_type" });
  assert.deepEqual(registry.event("build.finished").stream, {
    name: "BUILDS",
    retention: "workqueue",
    maxAgeMs: 5_400_000,
  });
  assert.equal(registry.event("typing").stream, undefined);
  assert.deepEqual(registry.streamsFor("acme", "ops", 1)[0].subjects, ["ci.acme.ops.*.>"]);
});

Deno.test("files saved with a BOM and CRLF make the same registry", async () => {
  const saved = Object.entries(BUILD_REGISTRY)
    .map(([path, text]) => [path, `\uFEFF${text.replaceAll("\n", "\r\n")}`]);
  const { source } = await load(BUILD_REGISTRY);
  assert.deepEqual((await load(Object.fromEntries(saved))).source, source);
  assert.equal(Object.keys(source.schemas).length, 4);
});

Deno.test("a faulty registry is refused with its file, place and cause", async (t) => {
  const YAML = "registry.yaml", PAYLOAD = "schemas/payload/build.finished.json";
  const TEXT = "schemas/text.json";
  const faults = [
    [YAML, "  presence:", "  build:", /^line 4, column \d+: duplicated/],
    [YAML, '"1.3"', "1.3", /^version: expected a protocol version 1.x in quotes/],
    [YAML, '"1.3"', '"2.0"', /^version:/],
    [YAML, "{pipeline}.{type}", "{pipeline}", /^subject_classes.build: .* ends in \{type\}/],
    [YAML, "{pipeline}", "*", /^subject_classes.build: "\*" is neither/],
    [YAML, "90m", "90d", /^streams\[0\] \(BUILDS\).max_age: .* found "90d"/],
    [YAML, "[build]", "[build, build]", /subject_classes\[1\]: "build" is already bound/],
    [YAML, "[build]", "[]", /durability: a jetstream type needs a class that some stream binds/],
    [YAML, "[build]", "[build, presence]", /^events\[1\] \(typing\).durability: a core type/],
    [YAML, "type: typing", "type: build.finished", /^events\[1\].* is declared twice/],
    [YAML, "class: build", "class: built", /subject_class: expected one of build, presence/],
    [YAML, "[tenant]", "[tenat]", /trust_domains\[0\]: expected one of tenant, saas-attested/],
    [YAML, "capabilities: []", "capabilites: []", /capabilities: expected a list, found nothing/],
    [YAML, "payload/typing", "../typing", /schema: expected a path/],
    [YAML, "payload/typing", "payload/gone", /schema: cannot read schemas\/payload\/gone.json/],
    [PAYLOAD, '"object",', '"object"', /^JSON syntax: .*line 4/],
    [PAYLOAD, "../common", "../gone", /^#\/properties\/pipeline\/\$ref: cannot read/],
    [PAYLOAD, "../common", "https://example.com/common", /\$ref: .* must be a relative path/],
    [
      PAYLOAD,
      "$defs/name",
      "$defs/gone",
      /pipeline\/\$ref: schemas\/common.json#.* does not exist/,
    ],
    [PAYLOAD, '"type"', '"$async": true, "type"', /^#\/\$async/],
    [TEXT, '"string"', '"text"', /^#\/type: must be one of/],
    [TEXT, '"minLength": 2', '"pattern": "("', /regular expression/],
    [TEXT, '"type"', '"$schema": "http://json-schema.org/draft-07/schema#", "type"', /2020-12/],
  ] as const;
  for (const [file, before, after, message] of faults) {
    await t.step(`${file} with ${after}`, async () => {
      const files = {
        ...BUILD_REGISTRY,
        [file]: BUILD_REGISTRY[file].replace(before, () => after),
      };
      await assert.rejects(load(files), (error: Error) => {
        assert.equal(error.message.slice(0, file.length + 2), `${file}: `);
        assert.match(error.message.slice(file.length + 2), message);
        return true;
      });
    });
  }
});

integration("the generated tables and types are up to date", () => {
  assert.equal(deno("run", "-A", "tools/generate.ts", "--check"), "");
});

integration("the client loads neither Ajv nor the YAML parser", () => {
  const { modules } = JSON.parse(deno("info", "--json", "client/mod.ts"));
  const imports = modules.flatMap((module) => module.dependencies ?? [])
    .filter((dependency) => dependency.code).map((dependency) => dependency.specifier);
  assert.ok(imports.includes("canonicalize"));
  assert.deepEqual(imports.filter((name) => /^(ajv|js-yaml|node:)/.test(name)), []);
});
