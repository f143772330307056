import type { Reader } from "../../protocol/bare.ts";
import { decodeInGroups } from "../../protocol/log/stream.ts";
import { distrusted } from "./errors.ts";

/**
 * Cuts an answer into the encoded values that lie back to back in it, as they arrive.
 *
 * @throws {TopicIntegrityError} If one is malformed, too large or cut short.
 */
export async function* encodedValues(
  response: Response,
  read: (reader: Reader) => unknown,
): AsyncGenerator<Uint8Array[]> {
  try {
    yield* decodeInGroups(response.body ?? [], (reader) => {
      const start = reader.offset;
      read(reader);
      // A view would keep its neighbours alive, and IndexedDB would store them with it.
      return reader.since(start).slice();
    });
  } catch (error) {
    throw distrusted(error);
  }
}
