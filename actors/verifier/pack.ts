/** Moves the bodies into one new buffer, which can then pass between threads without a copy. */
export function pack(holders: { body: Uint8Array }[]): ArrayBuffer {
  const bytes = new Uint8Array(holders.reduce((sum, { body }) => sum + body.length, 0));
  let at = 0;
  for (const holder of holders) {
    bytes.set(holder.body, at);
    holder.body = bytes.subarray(at, at += holder.body.length);
  }
  return bytes.buffer;
}
