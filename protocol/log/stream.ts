import { encodeWith, Reader } from "../bare.ts";
import { Refusal } from "../errors.ts";
import { LIMITS } from "../limits.ts";

/** One request's records, with room for the attribution that each of them gains. */
const MAX_VALUE_BYTES = LIMITS.requestBytes + LIMITS.batchBytes;

/** A stream of values ended within one of them. */
export class CutOff extends Refusal {
  override name = "CutOff";
  constructor(detail = "The data is cut off: it ends in the middle of a value.") {
    super("bad_request", detail);
  }
}

/**
 * Decodes values that lie back to back, as their bytes arrive. Every sound value is yielded before
 * a fault is reported.
 *
 * @throws {Refusal} `bad_request` for malformed bytes, and {@linkcode CutOff} for an early end.
 */
export async function* decodeStream<T>(
  chunks: AsyncIterable<Uint8Array>,
  read: (reader: Reader) => T,
): AsyncGenerator<T> {
  for await (const values of decodeInGroups(chunks, read)) yield* values;
}

/** As {@linkcode decodeStream}, but values that arrive together come together. */
export async function* decodeInGroups<T>(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  read: (reader: Reader) => T,
): AsyncGenerator<T[]> {
  let pieces: Uint8Array[] = [];
  let size = 0;
  // Trying again only at twice the size keeps the cost of one large value linear.
  let wanted = 0;

  function* whole(): Generator<T[]> {
    const input = encodeWith((writer) =>
      pieces.reduce((to, piece) => to.fixed(piece), writer.reserve(size))
    );
    const reader = new Reader(input, "bad_request");
    const values: T[] = [];
    let used = 0;
    try {
      for (; reader.remaining > 0; used = reader.offset) values.push(read(reader));
    } catch (error) {
      if (!reader.starved) throw error;
    } finally {
      yield values;
    }
    [pieces, size] = [[input.subarray(used)], input.length - used];
    wanted = 2 * size;
    if (size > MAX_VALUE_BYTES) throw new Refusal("too_large", "A value is larger than any batch.");
  }

  for await (const chunk of chunks) {
    pieces.push(chunk);
    if ((size += chunk.length) >= wanted) yield* whole();
  }
  yield* whole();
  if (size > 0) throw new CutOff();
}
