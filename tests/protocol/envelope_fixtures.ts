/** The JSON text of a value, as bytes. */
export const bytesOf = (value) => utf8(JSON.stringify(value));
export const utf8 = (text: string) => new TextEncoder().encode(text);
export const textOf = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

/** An envelope that is valid but for its signature, with some fields changed. */
export function sampleEnvelope(changes = {}) {
  return {
    protocol_version: "1.3",
    event_id: "e1",
    event_type: "chat.message",
    trust_domain: "tenant" as const,
    tenant_id: "acme",
    workspace_id: "ops",
    thread_id: "t1",
    occurred_at: "2026-03-01T09:00:00.000Z",
    sequence: 0,
    correlation_id: "c1",
    payload: { role: "human", text: "Hello" },
    signer_key_id: "A".repeat(52),
    delegation_chain: [],
    signature: "A".repeat(86),
    ...changes,
  };
}

/** A registry that shares nothing with the built-in one. */
export const BUILD_REGISTRY = {
  "registry.yaml": `version: "1.3"
subject_classes:
  build: "ci.{tenant_id}.{workspace_id}.{pipeline}.{type}"
  presence: "presence.{agent_id}.{type}"
streams:
  - name: BUILDS
    subject_classes: [build]
    retention: workqueue
    max_age: 90m
    discard: old
    duplicate_window: 1500ms
events:
  - type: build.finished
    schema: schemas/payload/build.finished.json
    subject_class: build
    durability: jetstream
    trust_domains: [tenant]
    capabilities: [build.write]
  - type: typing
    schema: schemas/payload/typing.json
    subject_class: presence
    durability: core
    trust_domains: [tenant, saas-attested]
    capabilities: []
`,
  "schemas/payload/build.finished.json": `{
  "$id": "https://example.com/schemas/payload/build.finished.json",
  "type": "object",
  "required": ["pipeline"],
  "properties": {
    "pipeline": { "$ref": "../common.json#/$defs/name" },
    "constructor": { "type": "string", "format": "email", "x-note": "Keywords may be unknown." }
  }
}`,
  "schemas/payload/typing.json": `{ "type": "object", "examples": [{ "$ref": "nowhere.json" }] }`,
  "schemas/common.json": `{ "$defs": { "name": { "$ref": "text.json" } } }`,
  "schemas/text.json": `{ "type": "string", "minLength": 2 }`,
};

/** Reads from files held in memory. */
export const reading = (files) => (path: string) => {
  if (path in files) return files[path];
  throw new Error("no such file");
};
