// A stripped event is the event with each block's content replaced by its 32-byte id. The header
// key stays with the event, because two events may hold one block under different keys.
import { encodeWith, Reader } from "../bare.ts";
import type { Block } from "./block.ts";
import { EVENT_PREFIX_BYTES } from "./event.ts";
import { idText } from "./id.ts";

/** The stored form of an encoded event, given its decoded blocks and their raw ids. */
export function strip(event: Uint8Array, blocks: Block[], ids: Uint8Array[]): Uint8Array {
  return encodeWith((writer) => {
    let copied = 0;
    blocks.forEach(({ content }, i) => {
      const start = content.byteOffset - event.byteOffset;
      writer.fixed(event.subarray(copied, start)).fixed(ids[i]);
      copied = start + content.length;
    });
    writer.fixed(event.subarray(copied));
  });
}

/** Calls `visit` with the id of each block and its place in `stripped`. */
function forEachBlock(stripped: Uint8Array, visit: (id: string, at: number) => void): void {
  const reader = new Reader(stripped);
  reader.skip(EVENT_PREFIX_BYTES);
  for (let left = reader.uint(); left > 0; left--) {
    reader.tag(0, "version 0 of a block");
    if (reader.bool()) reader.skip(33);
    visit(idText(reader.fixed(32)), reader.offset - 32);
  }
}

/** The ids of a stripped event's blocks, in order. */
export function strippedBlockIds(stripped: Uint8Array): string[] {
  const ids: string[] = [];
  forEachBlock(stripped, (id) => ids.push(id));
  return ids;
}

/** The very bytes that were stripped, given each block's encoded content. */
export function regenerate(
  stripped: Uint8Array,
  contentOf: (id: string) => Uint8Array,
): Uint8Array<ArrayBuffer> {
  return encodeWith((writer) => {
    let copied = 0;
    forEachBlock(stripped, (id, at) => {
      writer.fixed(stripped.subarray(copied, at)).fixed(contentOf(id));
      copied = at + 32;
    });
    writer.fixed(stripped.subarray(copied));
  });
}
