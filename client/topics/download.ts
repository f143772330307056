import { LIMITS } from "../../protocol/limits.ts";
import { decodeBlockContent } from "../../protocol/topic/block.ts";
import { type Chunk, openChunk } from "../../protocol/topic/chunk.ts";
import { decodeFileMeta, type FileMeta } from "../../protocol/topic/file.ts";
import { idText, type ObjectRef } from "../../protocol/topic/id.ts";
import { openObject, sourceOfContents } from "../../protocol/topic/object.ts";
import { BLOCKS_PER_REQUEST, type RemoteBlocks } from "./blocks.ts";
import { parseRef, type Ref } from "./commit.ts";
import { distrust, TopicIntegrityError } from "./errors.ts";

/** Options for `Topic.download`. */
export interface DownloadOptions {
  /** Where to start, to resume. Earlier blocks are not fetched. */
  offset?: number;
  /** Told how far into the file the stream has come. */
  onProgress?(bytes: number): void;
  signal?: AbortSignal;
}

/** A file on its way. Each piece of the stream is verified before it is passed on. */
export interface Download {
  /** Of the whole file. */
  size: number;
  type: string;
  stream: ReadableStream<Uint8Array>;
}

/** Reads a file's description, and fetches its blocks as the stream is read. */
export async function download(
  remote: RemoteBlocks,
  file: Ref,
  { offset = 0, onProgress, signal }: DownloadOptions,
): Promise<Download> {
  if (!Number.isSafeInteger(offset) || offset < 0) {
    throw new RangeError("An offset is a whole number of bytes, from 0.");
  }
  const damaged = () =>
    new TopicIntegrityError("malformed_event", `${file.id} is not a whole file.`);

  async function chunksOf(refs: ObjectRef[]): Promise<Chunk[]> {
    const contents = await remote.get(refs.map(({ id }) => idText(id)), { signal });
    return distrust(() =>
      refs.map(({ key }, i) => openChunk(decodeBlockContent(contents[i]), key))
    );
  }

  /** The leaves under `refs`, which lie `depth` levels above them and begin at byte `start`. */
  async function* walk(
    refs: ObjectRef[],
    depth: number,
    start: number,
  ): AsyncGenerator<Uint8Array> {
    const span = meta.chunkSize * meta.arity ** depth;
    const step = depth === 0 ? BLOCKS_PER_REQUEST : 1;
    for (let i = Math.max(0, Math.floor((offset - start) / span)); i < refs.length;) {
      for (const chunk of await chunksOf(refs.slice(i, i + step))) {
        const at = start + i++ * span;
        if ("children" in chunk && depth > 0) yield* walk(chunk.children, depth - 1, at);
        else if ("data" in chunk && isLeafAt(at, chunk.data, meta)) {
          yield chunk.data.subarray(Math.max(0, offset - at));
        } else throw damaged();
      }
    }
  }

  const [root] = await chunksOf([parseRef(file)]);
  if (!("children" in root) || root.children.length !== 2) throw damaged();
  const [description, top] = root.children;
  const blocks = await remote.tree(idText(description.id), LIMITS.blockBytes, { signal });
  const meta = distrust(() =>
    decodeFileMeta(openObject(description, sourceOfContents(blocks), LIMITS.blockBytes))
  );

  const pieces = walk([top], meta.depth, 0);
  let position = offset;
  const stream = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        if (position >= meta.size) return controller.close();
        const { done, value } = await pieces.next();
        if (done) throw damaged();
        position += value.length;
        controller.enqueue(value);
        onProgress?.(position);
      },
    },
    { highWaterMark: 0 },
  );
  return { size: meta.size, type: meta.contentType, stream };
}

function isLeafAt(at: number, data: Uint8Array, { chunkSize, size }: FileMeta): boolean {
  return data.length > 0 && data.length === Math.min(chunkSize, size - at);
}
