/**
 * V8 sizes its heap by the machine, so a busy thread can keep hundreds of megabytes of garbage. The
 * flags that would limit it cannot be set from within `deno run main.ts`.
 */
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

let collect: (() => void) | undefined;
/** The least that this thread has held since its last collection. */
let least = Infinity;

/** A forced collection stops a thread for tens of milliseconds, so a smaller process is left alone. */
const COMFORTABLE_BYTES = 365e6;

/** Collects this thread's garbage, once it holds this much more than it did, and half as much again. */
export function tidy(slackMib: number): void {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  least = Math.min(least, heap + buffers);
  if (heap + buffers < least + Math.max(slackMib * 2 ** 20, least / 2)) return;
  if (Deno.memoryUsage().rss < COMFORTABLE_BYTES) return;
  setFlagsFromString("--expose-gc");
  (collect ??= runInNewContext("gc") as () => void)();
  least = Infinity;
}

/** Keeps the main thread tidy. It is for Countersign's own processes, and not for an app's. */
export function keepTidy(): void {
  Deno.unrefTimer(setInterval(tidy, 25, 128));
}

/** Frees a buffer now, and so empties every view of it. */
export function release(buffer: ArrayBufferLike): void {
  if (buffer instanceof ArrayBuffer && !buffer.detached) buffer.transfer(0);
}
