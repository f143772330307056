import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { pause } from "../client/backoff.ts";

/** The latest outcome of a request. After a failure, `value` is still the last good one. */
export interface Loaded<T> {
  value?: T;
  error?: Error;
  reload(): void;
}

/**
 * Loads something, and again when `inputs` change. With `everyMs` it also repeats, one request at a
 * time, for as long as the tab can be seen.
 */
export function useLoad<T>(
  load: (signal: AbortSignal) => Promise<T> | undefined,
  inputs: unknown[],
  everyMs?: number,
): Loaded<T> {
  // A new identity for new inputs, so that what was loaded for the old ones is never shown.
  const wanted = useMemo(() => ({}), inputs);
  const [state, setState] = useState<{ wanted?: object; value?: T; error?: Error }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    async function once() {
      try {
        const value = await load(signal);
        if (!signal.aborted) setState({ wanted, value });
      } catch (error) {
        if (signal.aborted) return;
        setState((old) => ({ ...old.wanted === wanted && old, wanted, error: error as Error }));
      }
    }
    (async () => {
      await once();
      while (everyMs && !signal.aborted) {
        await pause(everyMs, signal).catch(() => {});
        if (!document.hidden && !signal.aborted) await once();
      }
    })();
    return () => stop.abort();
  }, [wanted, reloads]);
  return { ...state.wanted === wanted && state, reload: () => setReloads((count) => count + 1) };
}

/** Something that a person sets off, with whether it is under way and how it last failed. */
export function useAction<Args extends unknown[]>(
  act: (...args: Args) => Promise<unknown>,
): { run(...args: Args): void; busy: boolean; error?: Error } {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  function run(...args: Args) {
    if (state.busy) return;
    setState({ busy: true });
    act(...args).then(() => setState({ busy: false }), (error) => setState({ busy: false, error }));
  }
  return { ...state, run };
}

/** The time, renewed every second. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

/** Calls the function for a key that is pressed alone, outside any field or dialog. */
export function useKeys(keys: Record<string, () => void>): void {
  useLayoutEffect(() => {
    function listener(event: KeyboardEvent) {
      const typing = (event.target as Element).closest("input, select, textarea, dialog");
      if (typing || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]();
    }
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
