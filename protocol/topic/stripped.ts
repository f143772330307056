// A stripped event is the event with each block's content replaced by its 32-byte id. The header
// key stays with the event, because two events may hold one block under different keys.
import { encodeWith, Reader, type Writer } from "../bare.ts";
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

/** Where a block was taken out of an event. */
export interface Gap {
  id: string;
  /** Where the id lies in the stripped event. */
  at: number;
}

/** The gaps of a stripped event, in order. */
export function gapsIn(stripped: Uint8Array): Gap[] {
  const gaps: Gap[] = [];
  const reader = new Reader(stripped);
  reader.skip(EVENT_PREFIX_BYTES);
  for (let left = reader.uint(); left > 0; left--) {
    reader.tag(0, "version 0 of a block");
    if (reader.bool()) reader.skip(33);
    gaps.push({ at: reader.offset, id: idText(reader.fixed(32)) });
  }
  return gaps;
}

/** Writes a stripped event with each of its gaps filled. */
export function writeWhole(
  writer: Writer,
  stripped: Uint8Array,
  gaps: readonly Gap[],
  contentOf: (id: string) => Uint8Array,
): Writer {
  let copied = 0;
  for (const { id, at } of gaps) {
    writer.fixed(stripped.subarray(copied, at)).fixed(contentOf(id));
    copied = at + 32;
  }
  return writer.fixed(stripped.subarray(copied));
}

/** The very bytes that were stripped, given each block's encoded content. */
export function regenerate(
  stripped: Uint8Array,
  contentOf: (id: string) => Uint8Array,
): Uint8Array<ArrayBuffer> {
  return encodeWith((writer) => writeWhole(writer, stripped, gapsIn(stripped), contentOf));
}
