/**
 * Short byte strings share a buffer, as Node's do, since making and collecting one costs several
 * times as much as filling it. So never transfer the buffer of what these return.
 */

const SLAB_BYTES = 128 * 1024;
const encoder = new TextEncoder();
let slab = new Uint8Array(0);

/** The bytes that `fill` writes, which are at most `most`, and a few kilobytes. */
export function onSlab(
  most: number,
  fill: (room: Uint8Array) => { written: number },
): Uint8Array<ArrayBuffer> {
  if (most > slab.length) slab = new Uint8Array(SLAB_BYTES);
  const bytes = slab.subarray(0, fill(slab).written);
  slab = slab.subarray(bytes.length);
  return bytes;
}

/** A text's UTF-8 bytes. */
export function utf8(text: string): Uint8Array<ArrayBuffer> {
  const most = 3 * text.length;
  if (most > SLAB_BYTES / 4) return encoder.encode(text);
  return onSlab(most, (room) => encoder.encodeInto(text, room));
}
