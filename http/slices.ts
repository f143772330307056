import { Buffer } from "node:buffer";
import { SMALL_BYTES } from "../actors/memory.ts";

/** Some of an answer, in pieces: joining them first would copy it all once more. */
export type Chunk = readonly string[] | readonly Uint8Array[];

const encoder = new TextEncoder();

/** In bytes or UTF-16 units. */
export function lengthOf(chunk: Chunk): number {
  let length = 0;
  for (const piece of chunk) length += piece.length;
  return length;
}

/** A copy of a small chunk's bytes. */
export function whole(chunk: Chunk): Uint8Array {
  if (typeof chunk[0] === "string") return encoder.encode(chunk.join(""));
  return Buffer.concat(chunk as Uint8Array[]);
}

/** A large chunk's bytes. They are copies: a view would keep it all alive while a socket stalls. */
export function* slicesOf(chunk: Chunk): Generator<Uint8Array, void> {
  let slice = new Uint8Array(SMALL_BYTES);
  let filled = 0;
  for (let piece of chunk) {
    while (true) {
      const { read, written } = copy(piece, slice, filled);
      filled += written;
      if (read === piece.length) break;
      piece = typeof piece === "string" ? piece.slice(read) : piece.subarray(read);
      yield slice.subarray(0, filled);
      slice = new Uint8Array(SMALL_BYTES);
      filled = 0;
    }
  }
  yield slice.subarray(0, filled);
}

/** Copies as much as fits. */
function copy(piece: string | Uint8Array, slice: Uint8Array, at: number) {
  const room = slice.length - at;
  if (typeof piece === "string") {
    return encoder.encodeInto(piece.slice(0, room + 1), slice.subarray(at));
  }
  const read = Math.min(piece.length, room);
  slice.set(read < piece.length ? piece.subarray(0, read) : piece, at);
  return { read, written: read };
}
