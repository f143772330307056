import { isJsonObject, type JsonObject, quote } from "../json.ts";
import { parseDocument } from "./parse_document.ts";
import { RegistryError } from "./registry_error.ts";

/** A whole registry as text, fit to be recorded in a log or sent to a worker. */
export interface RegistrySource {
  yaml: string;
  /** By path from the registry's folder, such as `schemas/common.json`. */
  schemas: Record<string, string>;
}

/** Options of whatever loads a registry. */
export interface RegistryOptions {
  /** The name of the YAML file in its folder. Defaults to `registry.yaml`. */
  file?: string;
}

/** Stands in for the registry's folder when references are resolved. */
export const FOLDER_URL = "registry://folder/";

/** Keywords whose values are data, in which `$ref` is only a word. */
const DATA_KEYWORDS = new Set(["const", "default", "enum", "examples"]);
/** Keywords whose keys are the author's names, not keywords. */
const NAMING_KEYWORDS = new Set(["properties", "patternProperties", "$defs", "definitions"]);

/**
 * Gathers a registry, its payload schemas and whatever those refer to. The result is the same
 * whether or not the files were saved with a BOM or CRLF.
 *
 * @param readText Reads a file, given its path from the registry's folder.
 * @throws {RegistryError}
 */
export async function collectRegistrySource(
  readText: (path: string) => string | Promise<string>,
  { file = "registry.yaml" }: RegistryOptions = {},
): Promise<RegistrySource> {
  async function read(path: string, from: string, place: string): Promise<string> {
    try {
      return plainText(await readText(path));
    } catch (error) {
      throw new RegistryError(from, place, `cannot read ${path}: ${(error as Error).message}`);
    }
  }
  const schemas = new Map<string, string>();
  async function collect(path: string, from: string, place: string): Promise<void> {
    if (schemas.has(path)) return;
    const text = await read(path, from, place);
    schemas.set(path, text);
    for (const { ref, pointer } of references(parseSchema(text, path))) {
      const url = URL.parse(ref, FOLDER_URL + path);
      if (!url?.href.startsWith(`${FOLDER_URL}schemas/`)) {
        throw new RegistryError(path, pointer, `${quote(ref)} must be a relative path in schemas/`);
      }
      await collect(url.pathname.slice(1), path, pointer);
    }
  }
  const yaml = await read(file, file, "the file");
  for (const [index, { type, schema }] of parseDocument(yaml, file).events.entries()) {
    await collect(schema, file, `events[${index}] (${type}).schema`);
  }
  return { yaml, schemas: Object.fromEntries(schemas) };
}

/** Text without the BOM and CRLF that an editor may have given it. */
export function plainText(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

/** @throws {RegistryError} If the text is not a JSON object. */
export function parseSchema(text: string, path: string): JsonObject {
  let schema: unknown;
  try {
    schema = JSON.parse(text);
  } catch (error) {
    throw new RegistryError(path, "JSON syntax", (error as SyntaxError).message);
  }
  if (isJsonObject(schema)) return schema;
  throw new RegistryError(path, "#", "a schema must be a JSON object");
}

/** Every `$ref` in a schema, and where it stands. */
export function* references(
  schema: unknown,
  pointer = "#",
  keysAreNames = false,
): Generator<{ ref: string; pointer: string }> {
  if (typeof schema !== "object" || schema === null) return;
  for (const [key, value] of Object.entries(schema)) {
    const here = `${pointer}/${key}`;
    if (keysAreNames) yield* references(value, here);
    else if (key === "$ref" && typeof value === "string") yield { ref: value, pointer: here };
    else if (!DATA_KEYWORDS.has(key)) yield* references(value, here, NAMING_KEYWORDS.has(key));
  }
}
