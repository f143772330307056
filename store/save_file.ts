import { dirname } from "node:path";

/**
 * Writes a file that only its owner can read. It appears whole and on disk, or not at all, so a
 * failure leaves any earlier file of that name as it was.
 */
export async function saveFile(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const partial = `${path}.${crypto.randomUUID().slice(0, 8)}.partial`;
  using file = await Deno.open(partial, { write: true, createNew: true, mode: 0o600 });
  try {
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length;) at += await file.write(chunk.subarray(at));
    }
    await file.sync();
    await Deno.rename(partial, path);
  } catch (error) {
    await Deno.remove(partial);
    throw error;
  }
  // Windows cannot open a folder, and needs no such step.
  if (Deno.build.os === "windows") return;
  using folder = await Deno.open(dirname(path));
  await folder.sync();
}
