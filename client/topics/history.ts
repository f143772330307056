import { Refusal } from "../../protocol/errors.ts";
import type { Entry } from "./commit.ts";
import { Coverage } from "./coverage.ts";

/** Told of each change to a history, at once. */
export interface HistoryObserver<E> {
  added(entry: E): void;
  /** These commits have left, or never entered, because a snapshot stands for them. */
  covered(ids: string[]): void;
}

/**
 * A topic's commits in causal order. A commit enters once each parent has entered or a snapshot
 * covers it, and waits until then. A snapshot needs no parent, and replaces what it covers.
 */
export class History<E extends Entry = Entry> {
  readonly #observer: HistoryObserver<E>;
  #entries = new Map<string, E>();
  readonly #heads = new Set<E>();
  #covered = new Coverage();
  readonly #waiting = new Map<string, E>();
  /** Waiting commits, under the parent that each was last found to lack. */
  readonly #blocked = new Map<string, E[]>();

  constructor(observer: HistoryObserver<E>) {
    this.#observer = observer;
  }

  /** Snapshots first; every other commit after its parents. */
  get entries(): E[] {
    return [...this.#entries.values()];
  }

  get heads(): E[] {
    return [...this.#heads];
  }

  /** The commits that have arrived and cannot enter yet. */
  get waiting(): string[] {
    return [...this.#waiting.keys()];
  }

  /** The parents that waiting commits lack. */
  get missing(): string[] {
    return [...this.#blocked.keys()].filter((id) => !this.#waiting.has(id));
  }

  has(id: string): boolean {
    return this.#entries.has(id);
  }

  /** @throws {Refusal} `missing_parents` unless every id is in the history. */
  find(ids: readonly string[]): E[] {
    const missing = ids.filter((id) => !this.has(id));
    if (missing.length > 0) {
      const detail = `Commit ${missing[0]} is not in this topic, or a snapshot has replaced it.`;
      throw new Refusal("missing_parents", detail, { missing });
    }
    return [...new Set(ids)].map((id) => this.#entries.get(id)!);
  }

  add(entry: E): void {
    if (this.has(entry.commit.id) || this.#waiting.has(entry.commit.id)) return;
    const candidates = [entry];
    for (const candidate of candidates) {
      for (const freed of this.#admit(candidate)) candidates.push(freed);
    }
  }

  /** What a snapshot with these parents stands for: they and all their ancestors. */
  coverageOf(parents: E[]): Coverage {
    const reached = new Set(parents);
    for (const { commit } of reached) {
      for (const id of commit.parents) if (this.has(id)) reached.add(this.#entries.get(id)!);
    }
    const entries = [...reached];
    return Coverage.of(
      entries.map(({ stamp }) => stamp),
      entries.flatMap(({ covers }) => covers ?? []),
    );
  }

  /** Returns the waiting commits that are worth another try. */
  #admit(entry: E): E[] {
    const { id, parents } = entry.commit;
    this.#waiting.delete(id);
    if (this.#covered.has(entry.stamp)) {
      this.#observer.covered([id]);
      return [];
    }
    const lacking = entry.covers ? undefined : this.#lackingParent(entry);
    if (lacking !== undefined) {
      this.#waiting.set(id, entry);
      this.#blocked.getOrInsert(lacking, []).push(entry);
      return [];
    }
    for (const parent of parents) this.#heads.delete(this.#entries.get(parent)!);
    const replaced = entry.covers && this.#replace(entry, entry.covers);
    this.#entries.set(id, entry);
    this.#heads.add(entry);
    this.#observer.added(entry);
    if (replaced) {
      this.#observer.covered(replaced);
      this.#blocked.clear();
      return [...this.#waiting.values()];
    }
    const freed = this.#blocked.get(id) ?? [];
    this.#blocked.delete(id);
    return freed;
  }

  #lackingParent({ commit, parentStamps }: E): string | undefined {
    return commit.parents.find((id, i) =>
      !this.has(id) && !(parentStamps[i] && this.#covered.has(parentStamps[i]))
    );
  }

  /** A commit that outlives its parents now rests on the snapshot, so that must come before it. */
  #replace(snapshot: E, covers: Coverage): string[] {
    this.#covered = Coverage.of([], [this.#covered, covers]);
    const { kept = [], gone = [] } = Object.groupBy(
      this.#entries.values(),
      ({ stamp }) => covers.has(stamp) ? "gone" : "kept",
    );
    for (const entry of gone) this.#heads.delete(entry);
    const ordered = [...kept.filter((entry) => entry.covers), snapshot, ...kept];
    this.#entries = new Map(ordered.map((entry) => [entry.commit.id, entry]));
    return gone.map(({ commit }) => commit.id);
  }
}
