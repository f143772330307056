/**
 * V8 sizes its heap by the machine, so a busy thread can keep hundreds of megabytes of garbage. The
 * flags that would limit it cannot be set from within `deno run main.ts`.
 */
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

let collect: (() => void) | undefined;
/** The least that this thread has held since its last collection. */
let least = Infinity;

/** A forced collection stops a thread for tens of milliseconds, so it depends on the process's size. */
const RESIDENT = { comfortable: 365e6, pressed: 560e6 };

/** Collects this thread's garbage once it has grown by this much; under pressure, by a quarter of it. */
export function tidy(slackMib: number): void {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  least = Math.min(least, heap + buffers);
  const [grown, slack] = [heap + buffers - least, Math.max(slackMib * 2 ** 20, least / 2)];
  if (grown < slack / 4) return;
  const { rss } = Deno.memoryUsage();
  if (rss < (grown < slack ? RESIDENT.pressed : RESIDENT.comfortable)) return;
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
