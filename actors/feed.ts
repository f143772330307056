import type { Claims } from "../protocol/keys/authority.ts";

/** The things that a reader can wait for, by name. Names are within one tenant. */
export const INTEREST = {
  log: "log",
  revocations: "revocations",
  /** A workspace, or one family of its subjects, or one lane of that. */
  envelopes: (place: readonly string[]) => `envelopes ${place.join(" ")}`,
  topic: (workspace: string, topic: string) => `topic ${workspace} ${topic}`,
  consumer: (workspace: string, name: string) => `consumer ${workspace} ${name}`,
  core: (workspace: string) => `core ${workspace}`,
};

/** An envelope that is relayed to whoever is listening, and never stored. */
export interface CoreEvent extends Pick<Claims, "workspace" | "subject" | "agents"> {
  text: string;
}

/** The offsets at which a log ended before one commit, and after it. */
export type Span = [before: number, after: number];

/** Is told all that this broker announces and relays. */
export interface Outlet {
  announce(tenant: string, interests?: Iterable<string>, span?: Span): void;
  relay(tenant: string, event: CoreEvent): void;
}

/** A reader that falls this far behind on `core` events misses the rest. */
export const MAX_RELAYED_BYTES = 16 * 1024 * 1024;

/**
 * Tells readers when to look again. It carries no stored events, so a slow reader holds only a few
 * flags, and finds what it missed in the store.
 */
export class Feed {
  readonly #tenants = new Map<string, Map<string, Set<Watch>>>();
  /** Leads to the other brokers on the same store, if there can be any. */
  outlet?: Outlet;
  /** How many have been made here, of any tenants. */
  announcements = 0;

  /** The tenants in which someone is watching. */
  get tenants(): string[] {
    return [...this.#tenants.keys()];
  }

  /** Start to watch before reading, so that nothing can fall between the two. */
  watch(tenant: string, interests: readonly string[]): Watch {
    const byInterest = this.#tenants.getOrInsertComputed(tenant, () => new Map());
    const watch = new Watch(() => {
      for (const interest of interests) {
        const watches = byInterest.get(interest);
        if (watches?.delete(watch) && watches.size === 0) byInterest.delete(interest);
      }
      if (byInterest.size === 0) this.#tenants.delete(tenant);
    });
    for (const interest of interests) {
      byInterest.getOrInsertComputed(interest, () => new Set()).add(watch);
    }
    return watch;
  }

  /**
   * Wakes those who watch these interests, on every broker; by default, all of the tenant's readers.
   *
   * @param span Of the commit that touched them. By it, a broker can tell that it missed nothing.
   */
  announce(tenant: string, interests?: readonly string[] | Set<string>, span?: Span): void {
    this.announceHere(tenant, interests);
    this.outlet?.announce(tenant, interests, span);
  }

  announceHere(tenant: string, interests?: Iterable<string>): void {
    this.announcements++;
    const byInterest = this.#tenants.get(tenant);
    if (!byInterest) return;
    for (const interest of interests ?? byInterest.keys()) {
      for (const watch of byInterest.get(interest) ?? []) watch.notify(interest);
    }
  }

  /** Wakes every reader of this broker. */
  announceAll(): void {
    this.announcements++;
    for (const tenant of this.#tenants.keys()) this.announceHere(tenant);
  }

  /** Hands a `core` event to its readers, on every broker. */
  relay(tenant: string, event: CoreEvent): void {
    this.relayHere(tenant, event);
    this.outlet?.relay(tenant, event);
  }

  relayHere(tenant: string, event: CoreEvent): void {
    const interest = INTEREST.core(event.workspace);
    for (const watch of this.#tenants.get(tenant)?.get(interest) ?? []) {
      watch.notify(interest, event);
    }
  }
}

/** What has happened since a reader last asked. */
export interface News {
  interests: Set<string>;
  relayed: CoreEvent[];
}

/** One reader's subscription to a {@linkcode Feed}. */
export class Watch implements Disposable {
  readonly #unwatch: () => void;
  #news: News = { interests: new Set(), relayed: [] };
  #relayedBytes = 0;
  #wake?: () => void;

  constructor(unwatch: () => void) {
    this.#unwatch = unwatch;
  }

  [Symbol.dispose](): void {
    this.#unwatch();
  }

  notify(interest: string, event?: CoreEvent): void {
    this.#news.interests.add(interest);
    if (event && (this.#relayedBytes += event.text.length) <= MAX_RELAYED_BYTES) {
      this.#news.relayed.push(event);
    }
    this.#wake?.();
  }

  /** Takes the news. If there is none, it first waits for some, for `ms`, or for the signal. */
  async next(ms: number, signal: AbortSignal): Promise<News> {
    if (this.#news.interests.size === 0 && ms > 0 && !signal.aborted) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const wake = this.#wake = () => resolve();
      const timer = setTimeout(wake, ms);
      signal.addEventListener("abort", wake);
      await promise;
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
    }
    const news = this.#news;
    this.#news = { interests: new Set(), relayed: [] };
    this.#relayedBytes = 0;
    return news;
  }
}
