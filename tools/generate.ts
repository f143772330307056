// Derives protocol/envelope/generated/ from registry.yaml and schemas/.
// With --check it writes nothing, and fails if anything there is out of date.

import { execFileSync } from "node:child_process";
import { Registry } from "../protocol/envelope/registry.ts";
import { collectRegistrySource } from "../protocol/envelope/source.ts";
import { parseProtocolVersion } from "../protocol/envelope/version.ts";
import { docComment, pascalCase, type Schema, typeOf } from "./schema_types.ts";

const ROOT = new URL("../", import.meta.url);
const OUTPUT = "protocol/envelope/generated/";
const HEADER = "// Generated from registry.yaml and schemas/ by `deno task generate`. Do not edit.";

const read = (path: string) => Deno.readTextFileSync(new URL(path, ROOT));
const readSchema = (path: string): Schema => JSON.parse(read(path));

function tables({ document, events }: Registry): string[] {
  const { major, minor } = parseProtocolVersion(document.version);
  const enumeration = (
    doc: string,
    constant: string,
    type: string,
    values: string[],
  ) => `/** ${doc} */
    export const ${constant} = ${JSON.stringify([...new Set(values)].sort())} as const;
    /** One of {@link ${constant}}. */
    export type ${type} = typeof ${constant}[number];`;
  return [
    'import type { RegistryDocument } from "../document.ts";',
    `/** The protocol version that is written. */
    export const PROTOCOL_VERSION = "${document.version}";
    /** The only major version that is read. */
    export const PROTOCOL_MAJOR = ${major};
    /** The minor version that is written. Any is read. */
    export const PROTOCOL_MINOR = ${minor};`,
    enumeration("The built-in event types.", "EVENT_TYPES", "EventType", events.map((e) => e.type)),
    enumeration(
      "What signers of the built-in types must hold.",
      "CAPABILITIES",
      "Capability",
      events.flatMap((event) => event.capabilities),
    ),
    enumeration(
      "The classes of key that sign envelopes.",
      "TRUST_DOMAINS",
      "TrustDomain",
      events.flatMap((event) => event.trustDomains),
    ),
    `/** The content of registry.yaml. */
    export const BUILT_IN_DOCUMENT: RegistryDocument = ${JSON.stringify(document)};`,
  ];
}

function types({ events }: Registry): string[] {
  const shared = readSchema("schemas/common.json").$defs!;
  const declare = (name: string, schema: Schema) =>
    `${docComment(schema)}export type ${name} = ${typeOf(schema, shared)};`;
  const payload = (type: string) => `${pascalCase(type)}Payload`;
  return [
    declare("EnvelopeFields", readSchema("schemas/envelope.json")),
    ...Object.entries(shared).filter(([, schema]) => schema.properties)
      .map(([name, schema]) => declare(pascalCase(name), schema)),
    ...events.map(({ type, schema }) => declare(payload(type), readSchema(schema))),
    `/** The payload of each built-in type. */
    export interface Payloads {
      ${events.map(({ type }) => `"${type}": ${payload(type)};`).join("\n")}
    }`,
  ];
}

function source(registry: Registry): string[] {
  const paths = ["schemas/envelope.json", ...Object.keys(registry.source.schemas)].sort();
  const name = (path: string) => path.split("/").at(-1)!.replace(".json", "").replace(/\W/g, "_");
  const embed = (as: string, path: string) =>
    `import ${as} from "../../../${path}" with { type: "text" };`;
  return [
    [
      embed("yaml", "registry.yaml"),
      ...paths.map((path) => embed(name(path), path)),
      'import type { RegistrySource } from "../source.ts";',
    ].join("\n"),
    `/** The built-in registry's files. Importing them takes no permission. */
    export const BUILT_IN_SOURCE: RegistrySource = {
      yaml,
      schemas: {${paths.map((path) => `"${path}": ${name(path)}`).join(",")}},
    };`,
  ];
}

const registry = new Registry(await collectRegistrySource(read)).check();
for (const [name, generate] of Object.entries({ tables, types, source })) {
  const path = `${OUTPUT}${name}.ts`;
  const text = execFileSync(Deno.execPath(), ["fmt", "-"], {
    cwd: ROOT,
    input: [HEADER, ...generate(registry)].join("\n\n"),
    encoding: "utf8",
  });
  if (!Deno.args.includes("--check")) Deno.writeTextFileSync(new URL(path, ROOT), text);
  else if (read(path).replaceAll("\r\n", "\n") !== text) {
    console.error(`${path} is out of date; run \`deno task generate\`.`);
    Deno.exitCode = 1;
  }
}
