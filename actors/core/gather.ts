import { setImmediate } from "node:timers/promises";

let round: Promise<void> | undefined;

/**
 * Resolves, for all its callers at once, when the requests that have already come have been read.
 * What they then ask of an actor is drained together, and so shares a commit.
 */
export function gather(): Promise<void> {
  return round ??= setImmediate().then(() => round = undefined);
}
