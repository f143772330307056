import { type Chunk, sealChunk, type SealedBlock } from "../../protocol/topic/chunk.ts";
import { encodeFileMeta, FILE_ARITY, FILE_CHUNK_BYTES } from "../../protocol/topic/file.ts";
import type { ObjectRef } from "../../protocol/topic/id.ts";
import { groupUnderNodes, sealObject } from "../../protocol/topic/object.ts";
import { BLOCKS_PER_REQUEST, type RemoteBlocks } from "./blocks.ts";
import { type Ref, refText } from "./commit.ts";

/** A file's bytes, whole or as they come. A `ReadableStream` is an async iterable. */
export type FileSource = Uint8Array | Blob | AsyncIterable<Uint8Array>;

/** Options for `Topic.upload`. */
export interface UploadOptions {
  /** A media type. By default a blob's own. */
  type?: string;
  /** Told how many of the file's bytes the broker now has. */
  onProgress?(bytes: number): void;
  signal?: AbortSignal;
}

/** Encrypts a file and sends the blocks that the broker lacks, holding only a few at a time. */
export async function upload(
  remote: RemoteBlocks,
  convergenceKey: Uint8Array,
  source: FileSource,
  { type = source instanceof Blob ? source.type : "", onProgress, signal }: UploadOptions,
): Promise<Ref> {
  const unsent: Uint8Array[] = [];
  function queue({ id, key, content }: SealedBlock): ObjectRef {
    unsent.push(content);
    return { id, key };
  }
  const seal = (chunk: Chunk) =>
    queue(sealChunk(chunk, convergenceKey, () => ({ kind: "random_access" })));

  let size = 0;
  let level: ObjectRef[] = [];
  for await (const data of leaves(source)) {
    level.push(seal({ data }));
    size += data.length;
    if (unsent.length < BLOCKS_PER_REQUEST) continue;
    await remote.put(unsent.splice(0), { signal });
    onProgress?.(size);
  }

  let depth = 0;
  for (; level.length > 1; depth++) level = groupUnderNodes(level, FILE_CHUNK_BYTES).map(seal);
  const shape = { size, chunkSize: FILE_CHUNK_BYTES, arity: FILE_ARITY, depth };
  const description = encodeFileMeta({ contentType: type, metadata: new Uint8Array(), ...shape });
  const [meta] = sealObject(description, convergenceKey).blocks.map(queue);
  const root = seal({ children: [meta, level[0]] });
  await remote.put(unsent, { signal });
  onProgress?.(size);
  return refText(root);
}

/** Cuts at fixed places, however the source arrives. Each leaf is valid until the next is asked for. */
async function* leaves(source: FileSource): AsyncGenerator<Uint8Array> {
  const pieces = source instanceof Uint8Array
    ? [source]
    : source instanceof Blob
    ? source.stream()
    : source;
  const leaf = new Uint8Array(FILE_CHUNK_BYTES);
  let filled = 0;
  for await (let piece of pieces) {
    if (!(piece instanceof Uint8Array)) throw new TypeError("A file is made of Uint8Arrays.");
    while (piece.length > 0) {
      if (filled === leaf.length) {
        yield leaf;
        filled = 0;
      }
      const part = piece.subarray(0, leaf.length - filled);
      leaf.set(part, filled);
      filled += part.length;
      piece = piece.subarray(part.length);
    }
  }
  yield leaf.subarray(0, filled);
}
