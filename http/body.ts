/** Reading request bodies, within limits that are counted while reading. */
import { Buffer } from "node:buffer";
import { Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";

/** A body that declares no more than this is read without asking the budget. */
const SMALL_BYTES = 64 * 1024;

/** A sender has this long for its body, so that it cannot sit on its share of the budget. */
const PATIENCE_MS = 120_000;

/** The bytes of all the large bodies that are being read or worked on. */
export class BodyBudget {
  #free = 2 * LIMITS.requestBytes;

  /** Reads a body. Its bytes count against the budget until `held` is disposed of. */
  async read(request: Request, limit: number, held: DisposableStack): Promise<Uint8Array> {
    const declared = Number(request.headers.get("content-length") ?? NaN);
    if (declared > limit) throw tooLarge(limit);
    if (declared <= SMALL_BYTES) return await request.bytes().catch(cutOff);
    if (!request.body) return new Uint8Array();

    const reader = request.body.getReader();
    const chunks: Uint8Array[] = [];
    let [size, late] = [0, false];
    held.defer(() => this.#free += size);
    const timer = setTimeout(() => (late = true, reader.cancel()), PATIENCE_MS);
    try {
      for (let next; !(next = await reader.read().catch(cutOff)).done;) {
        chunks.push(next.value);
        size += next.value.length;
        this.#free -= next.value.length;
        if (size > limit) throw tooLarge(limit);
        if (this.#free < 0 && size > SMALL_BYTES) {
          throw new Refusal("overloaded", "Too many large requests are under way; try again.");
        }
      }
    } finally {
      clearTimeout(timer);
    }
    if (late) {
      throw new Refusal(
        "bad_request",
        "The body took over two minutes to arrive; send less at once.",
      );
    }
    const { buffer, byteOffset } = Buffer.concat(chunks, size);
    return new Uint8Array(buffer, byteOffset, size);
  }
}

/**
 * The lines of NDJSON that hold anything.
 *
 * @throws {Refusal} `too_large` if there are too many.
 */
export function splitLines(bytes: Uint8Array): Uint8Array[] {
  const lines: Uint8Array[] = [];
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    while (BLANK.has(bytes[start])) start++;
    end = bytes.indexOf(NEWLINE, start);
    if (end < 0) end = bytes.length;
    const line = bytes.subarray(start, end);
    if (line.length === 0 || isLoneBom(line)) continue;
    if (lines.push(line) > LIMITS.requestItems) {
      throw new Refusal(
        "too_large",
        `A request holds at most ${LIMITS.requestItems} lines; send several.`,
      );
    }
  }
  return lines;
}

const NEWLINE = 0x0a;
const BLANK = new Set([0x20, 0x09, 0x0d, NEWLINE]);

function isLoneBom(line: Uint8Array): boolean {
  return line[0] === 0xef && new TextDecoder().decode(line).trim() === "";
}

function tooLarge(limit: number): Refusal {
  return new Refusal("too_large", `This request's body may have at most ${limit} bytes.`);
}

function cutOff(cause: unknown): never {
  throw new Refusal("bad_request", "The body was cut off; send the request again.", { cause });
}
