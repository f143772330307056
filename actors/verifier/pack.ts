/** Moves one field's bytes into one new buffer, which can then pass between threads without a copy. */
export function pack<Field extends string>(
  holders: Record<Field, Uint8Array>[],
  field: Field,
): ArrayBuffer {
  const bytes = new Uint8Array(holders.reduce((sum, holder) => sum + holder[field].length, 0));
  let at = 0;
  for (const holder of holders) {
    bytes.set(holder[field], at);
    holder[field] = bytes.subarray(at, at += holder[field].length);
  }
  return bytes.buffer;
}
