import serialize from "canonicalize";
import { Refusal } from "./errors.ts";
import { repeatedKey, scan } from "./json_scan.ts";
import { utf8 } from "./slab.ts";

const decoder = new TextDecoder("utf-8", { fatal: true });
const encoder = new TextEncoder();

/** A JSON object, of which nothing more is known. */
export type JsonObject = Record<string, unknown>;

/** Whether a parsed value is an object, and not an array or `null`. */
export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * Parses JSON on whose meaning every verifier agrees (I-JSON, RFC 7493). A BOM is skipped.
 *
 * @throws {Refusal} `too_large` past the depth or value limit; `malformed_envelope` for bad syntax,
 * invalid UTF-8, a repeated key, a lone surrogate or an integer that a double would change.
 */
export function parseJson(bytes: Uint8Array): unknown {
  return readJson(bytes).value;
}

/** As {@link parseJson}, and with the text. */
export function readJson(bytes: Uint8Array): { text: string; value: unknown } {
  let text: string, value: unknown;
  try {
    text = decoder.decode(bytes);
  } catch {
    throw malformed("The JSON is not valid UTF-8; save or send it as UTF-8.");
  }
  const written = scan(text);
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw malformed(`This is not JSON: ${(error as SyntaxError).message}`);
  }
  if (checkValues(value) !== written) {
    throw malformed(`The key ${quote(repeatedKey(text))} appears twice in one object; keep one.`);
  }
  return { text, value };
}

/** Refuses what RFC 8785 cannot write, and counts the members that survived parsing. */
function checkValues(value: unknown): number {
  let members = 0;
  if (typeof value === "string") {
    if (!value.isWellFormed()) {
      throw malformed(`The string ${quote(value)} has a lone surrogate; send whole characters.`);
    }
  } else if (typeof value === "number") {
    if (!Number.isFinite(value)) throw malformed("A number overflows a double; send it as text.");
  } else if (Array.isArray(value)) {
    for (const item of value) members += checkValues(item);
  } else if (isJsonObject(value)) {
    for (const key in value) members += 1 + checkValues(key) + checkValues(value[key]);
  }
  return members;
}

/**
 * The RFC 8785 text of a value. Everything that is signed, verified or hashed comes through here.
 *
 * @throws {Refusal} `malformed_envelope` if the value has no such form.
 */
export function canonicalJson(value: unknown): string {
  let text: string | undefined;
  try {
    text = serialize(value);
  } catch (error) {
    throw malformed(`The value cannot be written as JSON: ${(error as Error).message}.`);
  }
  if (text === undefined) throw malformed(`A value of type ${typeof value} is not JSON.`);
  return text;
}

/**
 * Whether text that {@link readJson} accepted is certainly in RFC 8785 form, as all in a log is.
 * Seeing that takes a quarter of the time of writing it. That form is `JSON.stringify`'s, with
 * sorted keys (section 3.2); keys such as "10" and "9", which JavaScript reorders, get a no.
 */
export function isPlainlyCanonical(text: string, value: unknown): boolean {
  return hasSortedKeys(value) && JSON.stringify(value) === text;
}

function hasSortedKeys(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(hasSortedKeys);
  if (!isJsonObject(value)) return true;
  let previous = "";
  for (const key in value) {
    if (key < previous || !hasSortedKeys(value[key])) return false;
    previous = key;
  }
  return true;
}

/** The RFC 8785 form of JSON bytes. Throws as {@link parseJson} does. */
export function canonicalize(raw: Uint8Array): Uint8Array<ArrayBuffer> {
  return encoder.encode(canonicalJson(parseJson(raw)));
}

/** The bytes that an object's signature covers: its RFC 8785 form without `signature`. */
export function signingBytes(object: object): Uint8Array<ArrayBuffer> {
  return encoder.encode(canonicalJson({ ...object, signature: undefined }));
}

/** A signed object as it is stored, and as it was signed. */
export interface CanonicalForms {
  canonical: Uint8Array<ArrayBuffer>;
  signingBytes: Uint8Array<ArrayBuffer>;
}

/**
 * Both forms of a signed object, for the price of one canonicalisation.
 *
 * @param text Its RFC 8785 text, if that is at hand,
 * @param canonical and that text's bytes.
 */
export function canonicalForms(
  signed: { signature: string },
  text: string = canonicalJson(signed),
  canonical: Uint8Array<ArrayBuffer> = utf8(text),
): CanonicalForms {
  const member = `,"signature":${JSON.stringify(signed.signature)}`;
  const at = text.indexOf(member);
  // The member can be cut out only if it is unmistakable: a nested object may hold its twin.
  if (at < 0 || text.includes(member, at + 1) || text.startsWith('{"signature"')) {
    return { canonical, signingBytes: signingBytes(signed) };
  }
  const unsigned = text.slice(0, at) + text.slice(at + member.length);
  return { canonical, signingBytes: utf8(unsigned) };
}

/** Shows a user's value in an error message: escaped, and short however long the value is. */
export function quote(value: unknown): string {
  const text = JSON.stringify(typeof value === "string" ? value.slice(0, 81) : value) ?? "nothing";
  return text.length > 82 ? `${text.slice(0, 80)}…` : text;
}

function malformed(detail: string): Refusal {
  return new Refusal("malformed_envelope", detail);
}
