/** V8 maps new memory for each string of over 128 KiB, which costs more than filling it. */
const PIECE_LENGTH = 60_000;

/** Items with commas between them, as pieces of one text. */
export function enclosed(opening: string, items: readonly string[], closing: string): string[] {
  const pieces = [opening];
  for (let start = 0, end = 0; start < items.length; start = end) {
    for (let length = 0; end < items.length && length < PIECE_LENGTH;) {
      length += items[end++].length;
    }
    if (start > 0) pieces.push(",");
    pieces.push(items.slice(start, end).join());
  }
  pieces.push(closing);
  return pieces;
}
