import type { Entry } from "./commit.ts";

/** One commit's place in a {@link Chain}, until it is among the heads. */
export interface ChainLink extends Disposable {
  /** The chain's last commit, and those of `seen` that it does not already follow. */
  parents(seen: Entry[]): Entry[];
  extend(entry: Entry, parents: Entry[]): void;
}

/** Makes commits follow one another when each is begun before the last has reached the heads. */
export class Chain {
  #links = 0;
  #last: Entry | undefined;
  readonly #followed = new Set<string>();

  join(): ChainLink {
    this.#links++;
    return {
      parents: (seen) => {
        const news = seen.filter(({ commit }) => !this.#followed.has(commit.id));
        return this.#last ? [this.#last, ...news] : news;
      },
      extend: (entry, parents) => {
        this.#last = entry;
        for (const { commit } of [entry, ...parents]) this.#followed.add(commit.id);
      },
      [Symbol.dispose]: () => {
        if (--this.#links > 0) return;
        this.#last = undefined;
        this.#followed.clear();
      },
    };
  }
}
