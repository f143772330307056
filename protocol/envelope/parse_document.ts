import { load, YAMLException } from "js-yaml";
import { isJsonObject, type JsonObject, quote } from "../json.ts";
import {
  DISCARDS,
  DURABILITIES,
  durationMs,
  type EventEntry,
  type RegistryDocument,
  RETENTIONS,
  type StreamEntry,
} from "./document.ts";
import { isSubjectToken } from "./pattern.ts";
import { ENVELOPE_SCHEMA } from "./protocol_schemas.ts";
import { RegistryError } from "./registry_error.ts";
import { tokenName } from "./subject.ts";
import { checkProtocolVersion } from "./version.ts";

/** A value in the file that knows its place, so that it can say what is wrong with it. */
class Node {
  readonly value: unknown;
  readonly #file: string;
  readonly #place: string;

  constructor(value: unknown, file: string, place = "") {
    this.value = value;
    this.#file = file;
    this.#place = place;
  }

  fault(cause: string): RegistryError {
    return new RegistryError(this.#file, this.#place || "top level", cause);
  }

  expected(what: string): RegistryError {
    const found = typeof this.value === "object" && this.value !== null
      ? Array.isArray(this.value) ? "a list" : "a mapping"
      : quote(this.value);
    return this.fault(`expected ${what}, found ${found}`);
  }

  mapping(): JsonObject {
    if (!isJsonObject(this.value)) throw this.expected("a mapping");
    return this.value;
  }

  get(key: string): Node {
    return new Node(this.mapping()[key], this.#file, this.#place ? `${this.#place}.${key}` : key);
  }

  list(): Node[] {
    if (!Array.isArray(this.value)) throw this.expected("a list");
    return this.value.map((item, index) => {
      const label = item?.type ?? item?.name;
      const suffix = typeof label === "string" ? ` (${label})` : "";
      return new Node(item, this.#file, `${this.#place}[${index}]${suffix}`);
    });
  }

  text(what: string, accepts: (text: string) => boolean): string {
    if (typeof this.value !== "string" || !accepts(this.value)) throw this.expected(what);
    return this.value;
  }

  oneOf<Choice extends string>(choices: readonly Choice[]): Choice {
    const what = `one of ${choices.join(", ")}`;
    return this.text(what, (text) => choices.includes(text as Choice)) as Choice;
  }

  /** Adds this value to `seen`, where it must be new. */
  claim(seen: Set<unknown>, cause = "is declared twice"): this {
    if (seen.has(this.value)) throw this.fault(`${quote(this.value)} ${cause}`);
    seen.add(this.value);
    return this;
  }
}

/**
 * Reads a `registry.yaml` and checks everything but its schemas. Keys that the format does not
 * know are dropped, so that a registry annotated for another binding loads.
 *
 * @throws {RegistryError}
 */
export function parseDocument(yaml: string, file: string): RegistryDocument {
  const root = new Node(parseYaml(yaml, file), file);
  const version = readVersion(root.get("version"));
  const templates = root.get("subject_classes");
  const classes = Object.keys(templates.mapping());
  const subject_classes = Object.fromEntries(
    classes.map((name) => [name, readTemplate(templates.get(name))]),
  );
  const names = new Set(), bound = new Set(), types = new Set();
  const streams = (root.get("streams").value == null ? [] : root.get("streams").list())
    .map((node): StreamEntry => ({
      name: node.get("name").claim(names).text("a name such as OL_EVENTS", isSubjectToken),
      subject_classes: node.get("subject_classes").list()
        .map((name) => name.claim(bound, "is already bound to a stream").oneOf(classes)),
      retention: node.get("retention").oneOf(RETENTIONS),
      max_age: readDuration(node.get("max_age")),
      discard: node.get("discard").oneOf(DISCARDS),
      duplicate_window: readDuration(node.get("duplicate_window")),
    }));
  const events = root.get("events").list().map((node) => {
    node.get("type").claim(types);
    return readEvent(node, classes, bound);
  });
  return { version, subject_classes, streams, events };
}

function parseYaml(yaml: string, file: string): unknown {
  try {
    return load(yaml);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { line, column } = error.mark ?? { line: 0, column: 0 };
    throw new RegistryError(file, `line ${line + 1}, column ${column + 1}`, error.reason);
  }
}

function readVersion(node: Node): string {
  try {
    checkProtocolVersion(node.value);
    return node.value as string;
  } catch {
    throw node.expected('a protocol version 1.x in quotes, such as "1.3"');
  }
}

function readTemplate(node: Node): string {
  const template = node.text(
    "a template that ends in {type}",
    (text) => text.split(".").at(-1) === "{type}",
  );
  for (const part of template.split(".").slice(0, -1)) {
    if (part === "{type}") throw node.fault("{type} may only be the last token");
    if (!isSubjectToken(part) && tokenName(part) === undefined) {
      throw node.fault(`${quote(part)} is neither a {token} nor letters, digits, "-" and "_"`);
    }
  }
  return template;
}

function readDuration(node: Node): string {
  return node.text(
    "an integer and one of ns, us, ms, s, m, h",
    (text) => Number.isFinite(durationMs(text)),
  );
}

function readEvent(node: Node, classes: string[], bound: Set<unknown>): EventEntry {
  const event: EventEntry = {
    type: node.get("type").text(
      "a dotted name such as build.finished",
      (text) => text.split(".").every(isSubjectToken),
    ),
    schema: node.get("schema").text(
      "a path such as schemas/payload/TYPE.json",
      (text) => /^schemas(\/[\w-][\w.-]*)+$/.test(text),
    ),
    subject_class: node.get("subject_class").oneOf(classes),
    durability: node.get("durability").oneOf(DURABILITIES),
    trust_domains: node.get("trust_domains").list()
      .map((domain) => domain.oneOf(ENVELOPE_SCHEMA.properties.trust_domain.enum)),
    capabilities: node.get("capabilities").list()
      .map((name) => name.text("a name such as build.write", (text) => /^[\w.:-]+$/.test(text))),
  };
  if (event.trust_domains.length === 0) {
    throw node.get("trust_domains").fault("is empty, so nobody could sign this type");
  }
  const stored = event.durability === "jetstream";
  if (stored !== bound.has(event.subject_class)) {
    throw node.get("durability").fault(
      `a ${event.durability} type needs a class that ${stored ? "some" : "no"} stream binds, ` +
        `and ${quote(event.subject_class)} is ${stored ? "unbound" : "bound"}`,
    );
  }
  return event;
}
