/** Reading request bodies, within limits that are counted while reading. */
import { Buffer } from "node:buffer";
import { MemoryBudget } from "../actors/memory.ts";
import { Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { release } from "../store/garbage.ts";

/** A body that declares no more than this is read in one go, and counted once it is here. */
const WHOLE_BYTES = 64 * 1024;

/** Bodies this small are bounded by the actors' mailboxes, and larger ones cannot crowd them out. */
const FREE_BYTES = 4096;

/** A sender has this long for a large body. */
const PATIENCE_MS = 120_000;

/**
 * A body holds room for this many times what has come of it, up to the length that it declares. So
 * one that will not fit is refused early, and a mere declaration holds nothing.
 */
const CREDIT = 16;

/** The bytes of all the bodies that are being read or worked on. The work takes several times as much. */
export class BodyBudget {
  readonly #large = new MemoryBudget(LIMITS.requestBytes + LIMITS.envelopeBytes);
  readonly #small = new MemoryBudget(256 * WHOLE_BYTES);

  /** Reads a body. Its bytes last, and count against the budget, until `held` is disposed of. */
  async read(request: Request, limit: number, held: DisposableStack): Promise<Uint8Array> {
    const declared = Number(request.headers.get("content-length") ?? NaN);
    if (declared > limit) throw tooLarge(limit);
    if (!(declared <= WHOLE_BYTES)) {
      return request.body
        ? await this.#readLarge(request.body, declared, limit, held)
        : new Uint8Array();
    }
    const bytes = await request.bytes().catch(cutOff);
    if (bytes.length <= FREE_BYTES) return bytes;
    if (!this.#small.hasRoom(bytes.length)) throw overloaded();
    held.use(this.#small.claim(bytes.length));
    return bytes;
  }

  async #readLarge(
    body: ReadableStream<Uint8Array>,
    declared: number,
    limit: number,
    held: DisposableStack,
  ): Promise<Uint8Array> {
    const reader = body.getReader();
    const share = held.use(this.#large.claim(0));
    let refusal: Refusal | undefined;
    const giveUp = (why: Refusal) => {
      refusal = why;
      reader.cancel().catch(() => {});
    };
    share.awaitPeer(() => giveUp(overloaded()));
    const timer = setTimeout(() => giveUp(tooSlow()), PATIENCE_MS);
    const chunks: Uint8Array[] = [];
    let size = 0;
    try {
      for (let next; !(next = await reader.read().catch(cutOff)).done;) {
        chunks.push(next.value);
        size += next.value.length;
        if (size > limit) throw tooLarge(limit);
        share.progress(next.value.length);
        const needed = Math.max(size, Math.min(declared || 0, size * CREDIT));
        const more = needed - share.bytes;
        if (more > 0 && size > FREE_BYTES && !this.#large.makeRoom(more, share)) throw overloaded();
        share.resize(needed);
      }
    } finally {
      clearTimeout(timer);
      share.peerDone();
    }
    if (refusal) throw refusal;
    const { buffer, byteOffset } = Buffer.concat(chunks.splice(0), size);
    // It would outlive the quick collections. A small one may share its buffer with others.
    if (size > WHOLE_BYTES) held.defer(() => release(buffer));
    return new Uint8Array(buffer, byteOffset, size);
  }
}

function overloaded(): Refusal {
  return new Refusal("overloaded", "Too many large requests are under way; try again.");
}

function tooSlow(): Refusal {
  return new Refusal("bad_request", "The body took over two minutes to arrive; send less at once.");
}

function tooLarge(limit: number): Refusal {
  return new Refusal("too_large", `This request's body may have at most ${limit} bytes.`);
}

function cutOff(cause: unknown): never {
  throw new Refusal("bad_request", "The body was cut off; send the request again.", { cause });
}
