import { SchemaViolationError } from "../errors.ts";
import { quote } from "../json.ts";
import { Catalog } from "./catalog.ts";
import { type Envelope, envelopeObject } from "./envelope.ts";
import { parseIdentifier } from "./identifier.ts";
import { parseDocument } from "./parse_document.ts";
import { COMMON_SCHEMA, ENVELOPE_SCHEMA } from "./protocol_schemas.ts";
import { RegistryError } from "./registry_error.ts";
import { SchemaSet } from "./schema_set.ts";
import { parseSchema, plainText, type RegistryOptions, type RegistrySource } from "./source.ts";
import { checkProtocolVersion } from "./version.ts";

export type { RegistrySource };

const ENVELOPE = "schemas/envelope.json";

const protocolSchemas = new SchemaSet([
  [ENVELOPE, ENVELOPE_SCHEMA],
  ["schemas/common.json", COMMON_SCHEMA],
]);

/** A set of event types, with the schemas that their payloads must satisfy. */
export class Registry extends Catalog {
  readonly source: RegistrySource;
  readonly #payloads: SchemaSet;

  /**
   * Schemas are only parsed here. Call {@link check} on a registry that has not been used before.
   *
   * @throws {RegistryError}
   */
  constructor(source: RegistrySource, { file = "registry.yaml" }: RegistryOptions = {}) {
    const yaml = plainText(source.yaml);
    super(parseDocument(yaml, file));
    const texts = Object.entries(source.schemas).map(([path, text]) => [path, plainText(text)]);
    this.source = { yaml, schemas: Object.fromEntries(texts) };
    this.#payloads = new SchemaSet(texts.map(([path, text]) => [path, parseSchema(text, path)]));
    for (const [index, { type, schema }] of this.document.events.entries()) {
      if (Object.hasOwn(source.schemas, schema)) continue;
      throw new RegistryError(file, `events[${index}] (${type}).schema`, `${schema} is missing`);
    }
  }

  /**
   * Compiles every schema now, so that a faulty one is not first met with an envelope in hand.
   *
   * @throws {RegistryError}
   */
  check(): this {
    this.#payloads.check();
    return this;
  }

  /**
   * Checks, in this order: the major version, the type, the envelope's schema, the payload's schema
   * and the grammar of identifiers. It does not check the signature.
   *
   * @throws {UnsupportedMajorError | UnknownEventTypeError | SchemaViolationError | BadIdentifierError}
   */
  validate(value: unknown): Envelope {
    const { protocol_version, event_type, payload } = envelopeObject(value);
    checkProtocolVersion(protocol_version);
    if (typeof event_type !== "string") {
      throw new SchemaViolationError(`event_type must be a string; got ${quote(event_type)}.`);
    }
    const { schema } = this.event(event_type);
    if (protocolSchemas.accepts(ENVELOPE, value) && this.#payloads.accepts(schema, payload)) {
      return value as Envelope;
    }
    const explain = (grammar: boolean) =>
      protocolSchemas.explain(ENVELOPE, value, "", grammar) ??
        this.#payloads.explain(schema, payload, "payload", grammar);
    let violation = explain(false);
    if (!violation) {
      violation = explain(true)!;
      parseIdentifier(violation.value, violation.field);
    }
    throw new SchemaViolationError(violation.detail);
  }
}
