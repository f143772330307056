/**
 * One commit may wake thousands of readers. Were they all served at once, no write could get in
 * between, and each would be sent one event at a time. So they take turns, tenant by tenant.
 */
import { setImmediate } from "node:timers";

/** How many go on in one round of the event loop. */
const A_ROUND = 2;

const waiting = new Map<string, (() => void)[]>();
let taken = 0;

/** Resolves when it is this reader's turn: at once, unless many others have just had theirs. */
export function takeTurn(tenant: string): Promise<void> | undefined {
  if (taken < A_ROUND) return take();
  return new Promise((resolve) => waiting.getOrInsert(tenant, []).push(resolve));
}

function take(): undefined {
  if (taken++ === 0) setImmediate(nextRound);
}

function nextRound(): void {
  taken = 0;
  // A map's iterator also visits what is put back at its end.
  for (const [tenant, queue] of waiting) {
    if (taken === A_ROUND) return;
    take();
    queue.shift()!();
    waiting.delete(tenant);
    if (queue.length > 0) waiting.set(tenant, queue);
  }
}
