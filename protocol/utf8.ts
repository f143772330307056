const SLAB_BYTES = 128 * 1024;
const encoder = new TextEncoder();
let slab = new Uint8Array(0);

/**
 * A text's UTF-8 bytes. Short texts share a buffer, as Node's do, since making and collecting one
 * costs several times the encoding. So never transfer the result's buffer.
 */
export function utf8(text: string): Uint8Array<ArrayBuffer> {
  const most = 3 * text.length;
  if (most > SLAB_BYTES / 4) return encoder.encode(text);
  if (most > slab.length) slab = new Uint8Array(SLAB_BYTES);
  const bytes = slab.subarray(0, encoder.encodeInto(text, slab).written);
  slab = slab.subarray(bytes.length);
  return bytes;
}
