import { setImmediate } from "node:timers";
import { OUTFLOW, type Share, SMALL_BYTES } from "../actors/memory.ts";
import { tidyMain } from "../store/garbage.ts";
import { type Chunk, lengthOf, slicesOf, whole } from "./slices.ts";

const HUGE_BYTES = 4 * 1024 * 1024;

interface Options {
  /** Aborted if the reader goes away or is cut off. */
  cancel?: AbortController;
  /** A large chunk that is already made. */
  first?: Chunk;
  /** Is called once the last chunk has gone. */
  onSent?: () => void;
}

/**
 * A body that is made at the reader's pace. A large chunk goes out in slices and counts against
 * {@linkcode OUTFLOW} until the last has gone, so readers that stall cannot fill the memory.
 */
export function paced(
  chunks: AsyncIterator<Chunk | Uint8Array | string> | undefined,
  { cancel, first, onSent }: Options,
): ReadableStream<Uint8Array> {
  let held: { slices: Iterator<Uint8Array, void>; share: Share } | undefined;
  let stopped = false;

  function hold(chunk: Chunk, controller: ReadableStreamDefaultController) {
    const length = lengthOf(chunk);
    if (length > HUGE_BYTES) tidyMain();
    const share = OUTFLOW.claim(length).awaitPeer(() => {
      controller.error(new Error("A reader that had stalled was cut off, to make room."));
      stop();
    });
    held = { slices: slicesOf(chunk), share };
  }

  function release() {
    held?.share[Symbol.dispose]();
    held = undefined;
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

  return new ReadableStream<Uint8Array>(
    {
      start(controller) {
        if (first) hold(first, controller);
        first = undefined;
      },
      async pull(controller) {
        while (true) {
          const slice = held?.slices.next().value;
          if (slice) {
            held!.share.progress(SMALL_BYTES);
            return controller.enqueue(slice);
          }
          release();
          const next = await chunks?.next();
          if (stopped) return;
          if (!next || next.done) {
            if (onSent) setImmediate(onSent);
            return controller.close();
          }
          const chunk = (Array.isArray(next.value) ? next.value : [next.value]) as Chunk;
          const length = lengthOf(chunk);
          if (length > SMALL_BYTES) hold(chunk, controller);
          else if (length > 0) return controller.enqueue(whole(chunk));
        }
      },
      cancel: stop,
    },
    { highWaterMark: 0 },
  );
}
