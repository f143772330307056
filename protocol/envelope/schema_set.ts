import {
  Ajv2020,
  type ErrorObject,
  MissingRefError,
  type ValidateFunction,
} from "ajv/dist/2020.js";
import { type JsonObject, quote } from "../json.ts";
import { isIdentifier } from "./identifier.ts";
import { RegistryError } from "./registry_error.ts";
import { FOLDER_URL, references } from "./source.ts";
import { LENGTH_KEYWORDS } from "./string_length.ts";
import { isTime } from "./time.ts";

/** The first place at which a value fails a schema. */
export interface Violation {
  /** Such as `payload.error.code`. */
  field: string;
  value: unknown;
  /** A sentence that begins with the field. */
  detail: string;
}

/** JSON Schemas that refer to each other by path. Each is compiled when it is first needed. */
export class SchemaSet {
  readonly #schemas: Map<string, JsonObject>;
  readonly #compiled = new Map<string, ValidateFunction>();
  #ajv?: Ajv2020;
  #grammar = true;

  constructor(schemas: Iterable<[path: string, schema: JsonObject]>) {
    this.#schemas = new Map(schemas);
  }

  /** Whether a value satisfies a schema, identifier grammar included. */
  accepts(path: string, value: unknown): boolean {
    return this.#validator(path)(value);
  }

  /**
   * Says why a value fails, if it does.
   *
   * @param root What to call the value itself.
   * @param grammar Whether identifiers must satisfy their grammar, or only their length.
   */
  explain(path: string, value: unknown, root: string, grammar: boolean): Violation | undefined {
    const validate = this.#validator(path);
    this.#grammar = grammar;
    try {
      if (validate(value)) return undefined;
    } finally {
      this.#grammar = true;
    }
    // Of the errors from a choice of shapes, the last is the choice itself.
    const errors = validate.errors!;
    return describe(grammar && errors.find(breaksGrammar) || errors.at(-1)!, value, root);
  }

  /**
   * Checks every schema against the dialect, and compiles it.
   *
   * @throws {RegistryError}
   */
  check(): void {
    const ajv = this.#engine();
    for (const [path, schema] of this.#schemas) {
      const dialect = ajv.defaultMeta() as string;
      if (String(schema.$schema ?? dialect).replace(/#$/, "") !== dialect) {
        throw new RegistryError(path, "#/$schema", `expected ${dialect}`);
      }
      if (!ajv.validateSchema(schema)) {
        const [error] = ajv.errors!;
        throw new RegistryError(path, `#${error.instancePath}`, complaint(error));
      }
    }
    // Those referred to come later in the set, and should answer for their own faults.
    for (const path of [...this.#schemas.keys()].reverse()) this.#validator(path);
  }

  #validator(path: string): ValidateFunction {
    return this.#compiled.getOrInsertComputed(path, () => {
      const schema = this.#schemas.get(path)!;
      // Ajv would answer with a promise, which every caller would take for a yes.
      if (schema.$async) throw new RegistryError(path, "#/$async", "is not JSON Schema; remove it");
      try {
        return this.#engine().getSchema(FOLDER_URL + path)!;
      } catch (error) {
        if (!(error instanceof MissingRefError)) {
          throw new RegistryError(path, "#", (error as Error).message);
        }
        const broken = references(schema)
          .find(({ ref }) => URL.parse(ref, FOLDER_URL + path)?.href === error.missingRef);
        const target = error.missingRef.replace(FOLDER_URL, "");
        throw new RegistryError(path, broken?.pointer ?? "#", `${target} does not exist`);
      }
    });
  }

  #engine(): Ajv2020 {
    if (this.#ajv) return this.#ajv;
    this.#ajv = new Ajv2020({
      // The standard takes unknown keywords and formats for annotations.
      strict: false,
      logger: false,
      validateSchema: false,
      ownProperties: true,
      formats: { identifier: (text) => !this.#grammar || isIdentifier(text), instant: isTime },
    });
    for (const definition of LENGTH_KEYWORDS) {
      this.#ajv.removeKeyword(definition.keyword as string).addKeyword(definition);
    }
    for (const [path, schema] of this.#schemas) {
      // An `$id` only mirrors the path, so files from different hosts may be mixed in one folder.
      this.#ajv.addSchema({ ...schema, $id: FOLDER_URL + path });
    }
    return this.#ajv;
  }
}

function breaksGrammar(error: ErrorObject): boolean {
  return error.keyword === "format" && error.params.format === "identifier";
}

function describe(error: ErrorObject, value: unknown, root: string): Violation {
  const steps = root ? [root] : [];
  for (const escaped of error.instancePath.split("/").slice(1)) {
    const key = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    value = (value as JsonObject)[key];
    steps.push(key);
  }
  const { missingProperty, additionalProperty, unevaluatedProperty, property } = error.params;
  const member = missingProperty ?? additionalProperty ?? unevaluatedProperty;
  if (member !== undefined) steps.push(member);
  const field = steps.map((step) => /^\w{1,80}$/.test(step) ? step : quote(step)).join(".");
  let cause = complaint(error);
  if (missingProperty !== undefined) cause = `is required${property ? ` with ${property}` : ""}`;
  else if (member !== undefined) cause = "is not in the schema; remove it";
  else if (typeof value !== "object") cause += `; got ${quote(value)}`;
  return { field, value, detail: `${field} ${cause}.` };
}

function complaint({ keyword, params, message }: ErrorObject): string {
  if (keyword === "enum") return `must be one of ${params.allowedValues.map(quote).join(", ")}`;
  if (keyword === "const") return `must be ${quote(params.allowedValue)}`;
  if (keyword === "oneOf") return "must have exactly one of the shapes that its schema lists";
  if (keyword === "format") return `must be a real ${params.format}`;
  return message!;
}
