// An uploaded file's root has two children: this description, and a tree over the bare bytes.
import { decodeWith, encodeWith } from "../bare.ts";
import { BLOCK_OVERHEAD, BLOCK_SIZE, OBJECT_KIND, REF_BYTES } from "./object.ts";

/** NextGraph's `RandomAccessFileMeta`. */
export interface FileMeta {
  contentType: string;
  metadata: Uint8Array;
  size: number;
  /** The bytes in every leaf but the last. */
  chunkSize: number;
  /** The children of every full node. */
  arity: number;
  /** The levels of nodes above the leaves. */
  depth: number;
}

export const FILE_CHUNK_BYTES = BLOCK_SIZE.most - BLOCK_OVERHEAD;
export const FILE_ARITY = Math.floor(FILE_CHUNK_BYTES / REF_BYTES);

/** The description as an encoded object. */
export function encodeFileMeta(meta: FileMeta): Uint8Array {
  return encodeWith((writer) =>
    writer.u8(0).u8(OBJECT_KIND.fileMeta).u8(0)
      .string(meta.contentType)
      .bytes(meta.metadata)
      .u64(BigInt(meta.size))
      .u32(meta.chunkSize)
      .u8(meta.arity).u8(meta.arity >> 8)
      .u8(meta.depth)
  );
}

/** @throws {Refusal} `malformed_event`. */
export function decodeFileMeta(object: Uint8Array): FileMeta {
  return decodeWith(object, (reader) => {
    reader.tag(0, "version 0 of an object");
    reader.tag(OBJECT_KIND.fileMeta, "a file's description");
    reader.tag(0, "version 0 of a file's description");
    return {
      contentType: reader.string(),
      metadata: reader.bytes(),
      size: Number(reader.u64()),
      chunkSize: reader.u32(),
      arity: reader.u8() | reader.u8() << 8,
      depth: reader.u8(),
    };
  });
}
