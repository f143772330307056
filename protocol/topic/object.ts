import { encodeWith } from "../bare.ts";
import { Refusal } from "../errors.ts";
import { blockId, decodeBlockContent, type HeaderPlace } from "./block.ts";
import { type Chunk, openChunk, sealChunk, type SealedBlock } from "./chunk.ts";
import { idText, type ObjectRef } from "./id.ts";

/** The tags of `ObjectContent`: an encoded object is a zero, one of these, and its fields. */
export const OBJECT_KIND = { commit: 0, body: 1, header: 2, certificate: 5, fileMeta: 7 } as const;

/** The sizes that a block can be held to are the multiples of `least`. */
export const BLOCK_SIZE = { least: 4096, most: 1024 * 1024 } as const;

/** What a block spends on framing, and on each reference to another. */
export const BLOCK_OVERHEAD = 12;
export const REF_BYTES = 66;

/** An object as a tree of blocks. */
export interface SealedObject extends ObjectRef {
  /** The root first; equal blocks appear once. */
  blocks: SealedBlock[];
}

export interface SealObjectOptions {
  /** A ceiling, rounded up to a multiple of 4096. Nothing is padded. */
  blockSize?: number;
  /** The header of a commit, which only its root block carries. */
  header?: SealedObject;
}

/** Finds a block's encoded content by its id. */
export type BlockSource = (id: string) => Uint8Array | undefined;

/** Finds blocks among these encoded contents, by their hashes. */
export function sourceOfContents(contents: Uint8Array[]): BlockSource {
  const byId = new Map(contents.map((content) => [idText(blockId(content)), content]));
  return (id) => byId.get(id);
}

/** Cuts an encoded object into convergently encrypted blocks. */
export function sealObject(
  bytes: Uint8Array,
  convergenceKey: Uint8Array,
  { blockSize = BLOCK_SIZE.least, header }: SealObjectOptions = {},
): SealedObject {
  const units = Math.max(1, Math.ceil(blockSize / BLOCK_SIZE.least));
  const size = Math.min(units * BLOCK_SIZE.least, BLOCK_SIZE.most);
  const leafBytes = size - BLOCK_OVERHEAD;
  const room = leafBytes - (header ? REF_BYTES : 0);
  const below = new Map<string, SealedBlock>();

  let level: Chunk[] = [{ data: bytes }];
  if (bytes.length > room) {
    level = Array.from(
      { length: Math.ceil(bytes.length / leafBytes) },
      (_, i) => ({ data: bytes.subarray(i * leafBytes, (i + 1) * leafBytes) }),
    );
    do {
      const blocks = level.map((chunk) => sealChunk(chunk, convergenceKey));
      for (const block of blocks) below.set(idText(block.id), block);
      level = groupUnderNodes(blocks, room);
    } while (level.length > 1);
  }

  let headerBlocks: SealedBlock[] = [];
  const root = sealChunk(level[0], convergenceKey, (length): HeaderPlace => {
    if (!header) return { kind: "none" };
    const encrypted = embeddable(header, level[0], length, size);
    if (encrypted) return { kind: "embedded", encrypted };
    headerBlocks = header.blocks;
    return { kind: "id", id: header.id };
  });
  return { id: root.id, key: root.key, blocks: [root, ...below.values(), ...headerBlocks] };
}

/** The next level of a tree: as many of `refs` under each node as fit in `room` bytes. */
export function groupUnderNodes(refs: ObjectRef[], room: number): Chunk[] {
  const arity = Math.floor(room / REF_BYTES);
  return Array.from(
    { length: Math.ceil(refs.length / arity) },
    (_, i) => ({ children: refs.slice(i * arity, (i + 1) * arity) }),
  );
}

/** The encrypted header, if it is one block and the root has room for it. */
function embeddable(header: SealedObject, root: Chunk, rootLength: number, size: number) {
  if (header.blocks.length > 1) return undefined;
  const { encrypted } = decodeBlockContent(header.blocks[0].content);
  const spare = size - 46 - encrypted.length;
  const fits = "data" in root
    ? spare > rootLength
    : Math.floor(spare / REF_BYTES) >= root.children.length;
  return fits ? encrypted : undefined;
}

/**
 * Joins an object's blocks again. A few blocks that name each other many times can stand for
 * terabytes, so every visit counts against `maxBytes`.
 *
 * @throws {Refusal} `malformed_event` if a block is absent or does not decrypt; `too_large`.
 */
export function openObject(root: ObjectRef, source: BlockSource, maxBytes: number): Uint8Array {
  const pieces: Uint8Array[] = [];
  const waiting = [root];
  let visited = 0;
  for (let ref; (ref = waiting.pop());) {
    const id = idText(ref.id);
    const content = source(id);
    if (!content) throw new Refusal("malformed_event", `The event lacks block ${id}.`);
    visited += content.length;
    if (visited > maxBytes) {
      throw new Refusal("too_large", `Object ${idText(root.id)} expands past ${maxBytes} bytes.`);
    }
    const chunk = openChunk(decodeBlockContent(content), ref.key);
    if ("data" in chunk) pieces.push(chunk.data);
    else for (const child of chunk.children.reverse()) waiting.push(child);
  }
  if (pieces.length === 1) return pieces[0];
  return encodeWith((writer) => pieces.forEach((piece) => writer.fixed(piece)));
}
