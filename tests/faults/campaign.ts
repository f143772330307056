// What the campaigns share: their length, their seed, and random numbers that the seed replays.
import { hash } from "node:crypto";
import { setTimeout } from "node:timers/promises";

function setting(variable: string): string | undefined {
  const { state } = Deno.permissions.querySync({ name: "env", variable });
  return state === "granted" ? Deno.env.get(variable) : undefined;
}

export const LONG = setting("CAMPAIGN") === "long";
export const SEED = Number(setting("SEED") ?? 1);

export class Random {
  #count = 0;
  readonly #seed: number;

  constructor(seed = SEED) {
    this.#seed = seed;
  }

  below(limit: number): number {
    return hash("sha256", `${this.#seed} ${this.#count++}`, "buffer").readUInt32LE() % limit;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }
}

/** Waits for a condition, for half a minute at most. */
export async function until(condition: () => unknown) {
  for (let tries = 0; !await condition(); tries++) {
    if (tries === 6000) throw new Error(`This never held: ${condition}`);
    await setTimeout(5);
  }
}
