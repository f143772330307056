const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 10_000;

/** The pause after so many earlier failures. Jitter keeps clients from all returning at once. */
export function backoffMs(failures: number): number {
  const ceiling = Math.min(FIRST_DELAY_MS * 2 ** failures, LONGEST_DELAY_MS);
  return ceiling * (0.5 + Math.random() / 2);
}

/** Waits before another attempt. A browser that comes back online need wait no longer. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  const online = new AbortController();
  const wake = () => online.abort();
  // Node has no such events.
  globalThis.addEventListener?.("online", wake);
  try {
    await sleep(ms, AbortSignal.any(signal ? [signal, online.signal] : [online.signal]));
  } catch {
    signal?.throwIfAborted();
  } finally {
    globalThis.removeEventListener?.("online", wake);
  }
}

/** Waits, or rejects with the signal's reason as soon as it aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, ms);
  try {
    await abortable(promise, signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Settles as the promise does, unless the signal aborts first. */
export function abortable<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
