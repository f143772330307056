import type { Reader, Writer } from "../bare.ts";
import { BadIdentifierError } from "../errors.ts";

/** What it takes to find an object and decrypt it: its root block's id and key. */
export interface ObjectRef {
  id: Uint8Array;
  key: Uint8Array;
}

const BASE64URL = { alphabet: "base64url" } as const;
/** 33 bytes of base64url, of which the last, the tag, is zero. */
const ID_TEXT = /^[\w-]{42}[AEIMQUYcgkosw048]A$/;
const reversed = new Uint8Array(33);

/** The 44-character text form of a key or digest: its tagged bytes, reversed, in base64url. */
export function idText(raw: Uint8Array): string {
  return idTextAt(raw, 0);
}

/** The same, for 32 bytes that lie among others. */
export function idTextAt(bytes: Uint8Array, at: number): string {
  for (let i = 0; i < 32; i++) reversed[i] = bytes[at + 31 - i];
  return reversed.toBase64(BASE64URL);
}

/** Whether `value` is the text form of a topic, commit or block id. */
export function isId(value: unknown): value is string {
  return typeof value === "string" && ID_TEXT.test(value);
}

/**
 * The 32 bytes that an id's text form stands for.
 *
 * @throws {BadIdentifierError}
 */
export function parseId(text: string): Uint8Array<ArrayBuffer> {
  if (!isId(text)) {
    throw new BadIdentifierError(
      `An id is 44 characters of base64url that end in "A", not ${JSON.stringify(text)}.`,
    );
  }
  return Uint8Array.fromBase64(text, BASE64URL).slice(0, 32).reverse();
}

/** Reads a BLAKE3 digest, a ChaCha20 key or an Ed25519 public key: each is tag 0 and 32 bytes. */
export function readKey(reader: Reader): Uint8Array {
  reader.tag(0, "a BLAKE3 digest, ChaCha20 key or Ed25519 key");
  return reader.fixed(32);
}

/** Writes what {@link readKey} reads. */
export function writeKey(writer: Writer, key: Uint8Array): Writer {
  if (key.length !== 32) throw new RangeError(`A key or id has 32 bytes, not ${key.length}.`);
  return writer.u8(0).fixed(key);
}

export function readRef(reader: Reader): ObjectRef {
  return { id: readKey(reader), key: readKey(reader) };
}

export function writeRef(writer: Writer, { id, key }: ObjectRef): Writer {
  return writeKey(writeKey(writer, id), key);
}

export function readSignature(reader: Reader): Uint8Array {
  reader.tag(0, "an Ed25519 signature");
  return reader.fixed(64);
}

export function writeSignature(writer: Writer, signature: Uint8Array): Writer {
  return writer.u8(0).fixed(signature);
}
