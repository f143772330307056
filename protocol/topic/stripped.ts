// A stripped event is the event with each block's content replaced by its 32-byte id. The header
// key stays with the event, because two events may hold one block under different keys.
import { encodeWith, Reader, type Writer } from "../bare.ts";
import type { Block } from "./block.ts";
import { EVENT_PREFIX_BYTES } from "./event.ts";
import { idTextAt } from "./id.ts";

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

/** Calls `visit` for each block that was taken out of an event, with its id and where that lies. */
function visitGaps(stripped: Uint8Array, visit: (id: string, at: number) => void): void {
  const reader = new Reader(stripped);
  reader.skip(EVENT_PREFIX_BYTES);
  for (let left = reader.uint(); left > 0; left--) {
    reader.tag(0, "version 0 of a block");
    if (reader.bool()) reader.skip(33);
    const at = reader.offset;
    reader.skip(32);
    visit(idTextAt(stripped, at), at);
  }
}

/** The ids of the blocks that were taken out of an event, in order. */
export function gapsIn(stripped: Uint8Array): string[] {
  const ids: string[] = [];
  visitGaps(stripped, (id) => ids.push(id));
  return ids;
}

/** Writes a stripped event with each of its gaps filled. */
export function writeWhole(
  writer: Writer,
  stripped: Uint8Array,
  contentOf: (id: string) => Uint8Array,
): Writer {
  let copied = 0;
  visitGaps(stripped, (id, at) => {
    writer.fixed(stripped.subarray(copied, at)).fixed(contentOf(id));
    copied = at + 32;
  });
  return writer.fixed(stripped.subarray(copied));
}

/** The very bytes that were stripped, given each block's encoded content. */
export function regenerate(
  stripped: Uint8Array,
  contentOf: (id: string) => Uint8Array,
): Uint8Array<ArrayBuffer> {
  return encodeWith((writer) => writeWhole(writer, stripped, contentOf));
}
