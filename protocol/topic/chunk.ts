import { blake3 } from "@noble/hashes/blake3.js";
import { decodeWith, encodeWith } from "../bare.ts";
import { blockId, encodeBlockContent, type HeaderPlace } from "./block.ts";
import { cipherBlock } from "./cipher.ts";
import { type ObjectRef, readKey, writeKey } from "./id.ts";

/** A block's plaintext: a piece of an object, or the keys of the blocks below it. */
export type Chunk = { data: Uint8Array } | { children: ObjectRef[] };

/** An encrypted block and the reference that opens it. */
export interface SealedBlock extends ObjectRef {
  /** The encoded block content. */
  content: Uint8Array;
}

const INTERNAL_NODE = 0;
const DATA_CHUNK = 1;

/** Encrypts a chunk under a key that depends only on it and on the convergence key. */
export function encryptChunk(
  chunk: Chunk,
  convergenceKey: Uint8Array,
): { key: Uint8Array; encrypted: Uint8Array } {
  const plain = encodeWith((writer) =>
    "data" in chunk
      ? writer.u8(DATA_CHUNK).bytes(chunk.data)
      : writer.u8(INTERNAL_NODE).list(chunk.children.map((child) => child.key), writeKey)
  );
  const key = blake3(plain, { key: convergenceKey });
  return { key, encrypted: cipherBlock(key, plain) };
}

/** Makes a block of a chunk. `place` may choose the header from the chunk's encrypted length. */
export function sealChunk(
  chunk: Chunk,
  convergenceKey: Uint8Array,
  place: (length: number) => HeaderPlace = () => ({ kind: "none" }),
): SealedBlock {
  const { key, encrypted } = encryptChunk(chunk, convergenceKey);
  const children = "children" in chunk ? chunk.children.map((child) => child.id) : [];
  const content = encodeBlockContent({ header: place(encrypted.length), children, encrypted });
  return { id: blockId(content), key, content };
}

/**
 * Decrypts a block's chunk.
 *
 * @throws {Refusal} `malformed_event`, which is also how a wrong key usually shows.
 */
export function openChunk(
  { encrypted, children }: { encrypted: Uint8Array; children: Uint8Array[] },
  key: Uint8Array,
): Chunk {
  return decodeWith(cipherBlock(key, encrypted), (reader) => {
    const tag = reader.u8();
    if (tag === DATA_CHUNK) return { data: reader.bytes() };
    if (tag !== INTERNAL_NODE) reader.fail("a block does not decrypt with its key");
    const keys = reader.list(readKey);
    if (keys.length !== children.length) reader.fail("a block needs one key for each child");
    return { children: keys.map((key, i) => ({ id: children[i], key })) };
  });
}
