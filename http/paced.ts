import { setImmediate } from "node:timers";
import { OUTFLOW, type Share, SMALL_BYTES } from "../actors/memory.ts";
import { tidyMain } from "../store/garbage.ts";

const HUGE_BYTES = 4 * 1024 * 1024;

const encoder = new TextEncoder();

/**
 * A body that is made at the reader's pace. A large chunk goes out in slices and counts against
 * {@linkcode OUTFLOW} until the last has gone, so readers that stall cannot fill the memory.
 *
 * @param cancel Aborted if the reader goes away or is cut off.
 * @param first A chunk that is already made.
 * @param onSent Is called once the last chunk has gone.
 */
export function paced(
  chunks: AsyncIterator<Uint8Array | string> | undefined,
  { cancel, first = "", onSent }: { cancel?: AbortController; first?: string; onSent?: () => void },
): ReadableStream<Uint8Array> {
  let rest: Uint8Array | string = "";
  let share: Share | undefined;
  let stopped = false;

  function hold(chunk: Uint8Array | string, controller: ReadableStreamDefaultController) {
    rest = chunk;
    if (chunk.length <= SMALL_BYTES) return;
    if (chunk.length > HUGE_BYTES) tidyMain();
    share = OUTFLOW.claim(chunk.length).awaitPeer(() => {
      controller.error(new Error("A reader that had stalled was cut off, to make room."));
      stop();
    });
  }

  /** A copy, since a view would keep the whole chunk alive for as long as the socket holds it. */
  function nextSlice(): Uint8Array {
    const chunk = rest;
    if (chunk.length <= SMALL_BYTES) {
      release();
      if (typeof chunk === "string") return encoder.encode(chunk);
      return share ? new Uint8Array(chunk) : chunk;
    }
    share!.progress(SMALL_BYTES);
    const slice = new Uint8Array(SMALL_BYTES);
    if (typeof chunk !== "string") {
      slice.set(chunk.subarray(0, SMALL_BYTES));
      rest = chunk.subarray(SMALL_BYTES);
      return slice;
    }
    const { read, written } = encoder.encodeInto(chunk.slice(0, SMALL_BYTES + 1), slice);
    rest = chunk.slice(read);
    return slice.subarray(0, written);
  }

  function release() {
    rest = "";
    share?.[Symbol.dispose]();
  }

  async function stop() {
    stopped = true;
    release();
    cancel?.abort();
    // A stalled socket keeps this stream, and even a finished generator keeps what it closed over.
    const ending = chunks?.return?.();
    chunks = undefined;
    await ending;
  }

  return new ReadableStream<Uint8Array>({
    start(controller) {
      hold(first, controller);
      first = "";
    },
    async pull(controller) {
      while (rest.length === 0) {
        share = undefined;
        const next = await chunks?.next();
        if (stopped) return;
        if (!next || next.done) {
          if (onSent) setImmediate(onSent);
          return controller.close();
        }
        hold(next.value, controller);
      }
      controller.enqueue(nextSlice());
    },
    cancel: stop,
  }, { highWaterMark: 0 });
}
