// What a broker must do, said as simply as possible: no store, no actors, no code of the broker's.

export const THREADS = ["t0", "t1", "t2"];
export const RETENTION_MS = 60_000;

/** A key, with all that its delegation says. The root has no issuer. */
export interface Key {
  issuer?: Key;
  capabilities: string[];
  threads: string[];
  expiresAt: number;
  maxBytes: number;
}

export interface Commit {
  id: string;
  topic: string;
  parents: Commit[];
}

/** A request to add one record. `size` is that of its body. */
export type Write =
  & { by: Key; size: number }
  & (
    | { kind: "envelope"; id: string; text: string; thread: string; occurredAt: number }
    | { kind: "delegation"; key: Key }
    | { kind: "revocation"; key: Key }
    | { kind: "commit"; commit: Commit }
    | { kind: "refresh"; commit: Commit }
    | { kind: "ack"; offsets: number[] }
  );

/** `stored`, `duplicate`, or the code of a refusal. */
export type Verdict = string;

const lineOf = (key: Key): Key[] => key ? [key, ...lineOf(key.issuer)] : [];

export function ancestors(commits: Commit[]): Set<Commit> {
  const found = new Set(commits.flatMap(({ parents }) => parents));
  for (const { parents } of found) for (const parent of parents) found.add(parent);
  return found;
}

export class Model {
  /** Each write that was stored, at its offset. */
  readonly offsets = new Map<Write, number>();
  /** The bytes stored under each key that is enrolled. */
  readonly used = new Map<Key, number>();
  readonly revoked = new Set<Key>();
  readonly commits = new Set<Commit>();
  readonly hidden = new Set<Commit>();
  readonly refreshed = new Set<string>();
  readonly acknowledged = new Set<number>();
  /** Envelopes up to this offset have been removed, and all occurred before this time. */
  horizon = 0;
  releasedBefore = 0;

  constructor(root: Key) {
    this.used.set(root, 0);
  }

  /** Why a key may not use a capability now, if it may not. */
  denial(key: Key, now: number, capability?: string): Verdict | undefined {
    if (!this.used.has(key)) return "unresolvable_delegation";
    if (lineOf(key).some((one) => this.revoked.has(one))) return "key_compromised";
    if (now >= key.expiresAt) return "delegation_expired";
    if (capability && !key.capabilities.includes(capability)) return "capability_missing";
  }

  /** @param now The log's time, which is ahead of the clock after that has gone back. */
  judge(write: Write, now: number, clock: number): Verdict {
    if (write.kind === "envelope" && this.used.has(write.by)) {
      const holder = this.#holderOf(write.id);
      if (holder === write) return "duplicate";
      if (!holder && write.occurredAt < clock - RETENTION_MS) return "envelope_expired";
    }
    // What speaks for itself gets its first receipt again, whatever has become of its key.
    const signed = write.kind === "delegation" || write.kind === "revocation";
    if (signed && this.offsets.has(write)) return "duplicate";
    const verdict = this.#objection(write, now);
    if (verdict) return verdict;
    const over = (key: Key) => this.used.get(key) + write.size > key.maxBytes;
    return isCharged(write) && lineOf(write.by).some(over) ? "quota_exceeded" : "stored";
  }

  #objection(write: Write, now: number): Verdict | false | undefined {
    const denial = (capability?: string) => this.denial(write.by, now, capability);
    switch (write.kind) {
      case "envelope":
        return denial("thread.write") ||
          !write.by.threads.includes(write.thread) && "subject_authorisation" ||
          this.#holderOf(write.id) && "event_conflict" ||
          write.occurredAt > now + 5 * 60_000 && "clock_skew" ||
          write.occurredAt < this.releasedBefore && "envelope_expired";
      case "delegation": {
        const { by, key } = write;
        const wider = key.expiresAt > by.expiresAt || key.maxBytes > by.maxBytes ||
          key.threads.some((thread) => !by.threads.includes(thread));
        return denial() || lineOf(by).length > 2 && "chain_too_deep" ||
          ["key.delegate", ...key.capabilities].map(denial).find(Boolean) ||
          wider && "subject_authorisation" || now >= key.expiresAt && "delegation_expired";
      }
      case "revocation": {
        const known = this.used.has(write.key);
        return denial() || !known && !write.by.issuer && "unresolvable_delegation" ||
          !(known && lineOf(write.key).includes(write.by)) && "capability_missing" ||
          this.revoked.has(write.key) && "duplicate";
      }
      case "commit":
        return denial("topic.write") || this.commits.has(write.commit) && "duplicate" ||
          write.commit.parents.some((one) => !this.commits.has(one)) && "missing_parents";
      case "refresh":
        return denial("topic.refresh") || !this.commits.has(write.commit) && "missing_parents" ||
          this.refreshed.has(write.commit.topic) &&
            ancestors([write.commit]).isSubsetOf(this.hidden) && "duplicate";
      case "ack":
        return write.offsets.every((offset) => this.acknowledged.has(offset)) && "duplicate";
    }
  }

  store(write: Write, offset: number): void {
    this.offsets.set(write, offset);
    for (const key of isCharged(write) ? lineOf(write.by) : []) {
      this.used.set(key, this.used.get(key) + write.size);
    }
    if (write.kind === "delegation") this.used.set(write.key, 0);
    if (write.kind === "revocation") this.revoked.add(write.key);
    if (write.kind === "commit") this.commits.add(write.commit);
    if (write.kind === "ack") write.offsets.forEach((one) => this.acknowledged.add(one));
    if (write.kind !== "refresh") return;
    this.refreshed.add(write.commit.topic);
    for (const commit of ancestors([write.commit])) this.hidden.add(commit);
  }

  /** The envelopes that were stored after an offset. */
  stored(after: number) {
    return [...this.offsets.keys()].filter((write) => write.kind === "envelope")
      .filter((write) => this.offsets.get(write) > after);
  }

  #holderOf(eventId: string) {
    return this.stored(this.horizon).findLast(({ id }) => id === eventId);
  }

  /** The offsets and texts of the envelopes in some threads. */
  read(threads: string[], after = 0): [number, string][] {
    return this.stored(after).filter(({ thread }) => threads.includes(thread))
      .map((write) => [this.offsets.get(write), write.text]);
  }

  /** What a peer that holds `known` is sent of a topic. */
  sync(topic: string, known: Commit[]): Commit[] {
    const held = ancestors(known).union(new Set(known));
    return [...this.commits.difference(held).difference(this.hidden)]
      .filter((commit) => commit.topic === topic);
  }

  heads(topic: string): Commit[] {
    const commits = [...this.commits].filter((commit) => commit.topic === topic);
    return [...new Set(commits).difference(ancestors(commits))];
  }
}

/** A key at its quota can still revoke and acknowledge. */
const isCharged = ({ kind }: Write) => kind !== "revocation" && kind !== "ack";
