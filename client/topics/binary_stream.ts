import { encodeWith, Reader } from "../../protocol/bare.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { distrust, TopicIntegrityError } from "./errors.ts";

/**
 * Cuts an answer into the encoded values that lie back to back in it, as they arrive.
 *
 * @throws {TopicIntegrityError} If one is malformed, too large or cut short.
 */
export async function* encodedValues(
  response: Response,
  read: (reader: Reader) => unknown,
): AsyncGenerator<Uint8Array[]> {
  let pieces: Uint8Array[] = [];
  let size = 0;
  let retryAt = 0;

  function takeWhole(ended: boolean): Uint8Array[] {
    const reader = new Reader(encodeWith((writer) => pieces.forEach((p) => writer.fixed(p))));
    const values: Uint8Array[] = [];
    let start = 0;
    try {
      for (; reader.remaining > 0; start = reader.offset) {
        read(reader);
        // A view would keep its neighbours alive, and IndexedDB would store them with it.
        values.push(reader.since(start).slice());
      }
    } catch (error) {
      if (ended || !reader.starved) throw error;
    }
    pieces = [reader.input.subarray(start)];
    size = pieces[0].length;
    // Trying again only at twice the size keeps the cost of one large value linear.
    retryAt = 2 * size;
    return values;
  }

  for await (const piece of response.body ?? []) {
    pieces.push(piece);
    size += piece.length;
    if (size < retryAt) continue;
    yield distrust(() => takeWhole(false));
    if (size > LIMITS.requestBytes) {
      throw new TopicIntegrityError("too_large", "The broker sent more than any event can hold.");
    }
  }
  yield distrust(() => takeWhole(true));
}
