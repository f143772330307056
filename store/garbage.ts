/**
 * V8 sizes its heap by the machine, so a busy thread can keep hundreds of megabytes of garbage. The
 * flags that would limit it cannot be set from within `deno run main.ts`.
 */
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const MIB = 2 ** 20;

/** In a process smaller than this, V8 is left alone. */
const COMFORTABLE_BYTES = 280e6;
const SLACK_BYTES = 20 * MIB;

/** The least that this thread has held since its last collection. */
let least = Infinity;
let keptTidy = false;
let collectNow: (() => void) | undefined;

/**
 * Has this thread's garbage collected, if there may be much and the process is large.
 *
 * @param pressedBytes In a process of this size, the thread stops for it: tens of milliseconds.
 */
export function tidy(pressedBytes: number): void {
  const holding = held();
  least = Math.min(least, holding);
  if (holding - least < Math.max(SLACK_BYTES, least / 2)) return;
  const { rss } = Deno.memoryUsage();
  if (rss < COMFORTABLE_BYTES) return;
  least = Infinity;
  if (rss < pressedBytes) return collectSoon();
  setFlagsFromString("--expose-gc");
  (collectNow ??= runInNewContext("gc") as () => void)();
}

/** Keeps the main thread tidy. It is for Countersign's own processes, and not for an app's. */
export function keepTidy(): void {
  keptTidy = true;
  Deno.unrefTimer(setInterval(tidyMain, 25));
}

/** For after making much garbage at once, since a run of such work keeps timers waiting. */
export function tidyMain(): void {
  if (keptTidy) tidy(520e6);
}

/** Frees a buffer now, and so empties every view of it. */
export function release(buffer: ArrayBufferLike): void {
  if (buffer instanceof ArrayBuffer && !buffer.detached) buffer.transfer(0);
}

/** Young objects come and go by themselves, so they are left out. So do most buffers. */
function held(): number {
  const old = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith("new_"));
  return old.reduce(
    (sum, space) => sum + space.space_used_size,
    getHeapStatistics().external_memory / 3,
  );
}

/**
 * Deno's `gc` makes several full collections. A large buffer leads V8 to start an ordinary one, in
 * the background; and one that is never written to takes no memory.
 */
function collectSoon(): void {
  try {
    release(new ArrayBuffer(256 * MIB));
  } catch {
    // A system that promises no more than it has. V8 collected before it gave up.
  }
}
