/** What a scenario is given, and what it reports. */
import { existsSync } from "node:fs";
import { join } from "node:path";

/** One row of the report. */
export interface Figure {
  path: string;
  unit: string;
  ours: number;
  /** What it is compared with, in the same unit. */
  against?: [name: string, value: number];
  /** The bounds on ours ÷ theirs, or on ours if it stands alone. */
  atLeast?: number;
  atMost?: number;
}

export type Scenario = (run: Run) => AsyncGenerator<Figure>;

export interface RunOptions {
  rounds: number;
  scale: number;
  /** The folder for stores that take minutes to fill. */
  stores: string;
  trace?: string;
}

export class Run {
  readonly options: RunOptions;

  constructor(options: RunOptions) {
    this.options = options;
  }

  /** A count, after `--scale`. */
  size(count: number): number {
    return Math.ceil(count * this.options.scale);
  }

  /** Gives each contestant a turn in every round, and returns the median of each one's results. */
  async medians<Name extends string>(
    contestants: Record<Name, () => Promise<number | number[]>>,
  ): Promise<Record<Name, number[]>> {
    const names = Object.keys(contestants) as Name[];
    const results = names.map((): number[][] => []);
    for (let round = 0; round < this.options.rounds; round++) {
      for (const [index, name] of names.entries()) {
        results[index].push([await contestants[name]()].flat());
      }
    }
    return Object.fromEntries(results.map((rounds, index) => [
      names[index],
      rounds[0].map((_, column) => percentile(rounds.map((round) => round[column]), 50)),
    ])) as Record<Name, number[]>;
  }

  /** The folder of a named store. It is filled the first time that it is asked for. */
  async store(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
    const folder = join(this.options.stores, name);
    if (!existsSync(folder)) {
      const unfinished = await Deno.makeTempDir({ dir: this.options.stores });
      await fill(unfinished);
      await Deno.rename(unfinished, folder);
    }
    return folder;
  }
}

export function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length * percent / 100)];
}

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** The milliseconds that each call took, one after another. The first fifth only warms up. */
export async function latencies<T>(
  inputs: T[],
  call: (input: T) => Promise<unknown>,
): Promise<number[]> {
  const times = [];
  for (const input of inputs) times.push(1000 * await seconds(() => call(input)));
  return times.slice(inputs.length / 5);
}

/** Requests a second. The first fifth only warms up. */
export async function steadyRate<T>(
  requests: T[],
  send: (requests: T[]) => Promise<number>,
): Promise<number> {
  const warm = Math.ceil(requests.length / 5);
  await send(requests.slice(0, warm));
  return (requests.length - warm) / await send(requests.slice(warm));
}
