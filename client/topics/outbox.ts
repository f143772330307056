import { concatBytes } from "@noble/hashes/utils.js";
import { LIMITS } from "../../protocol/limits.ts";
import type { StoredEvent } from "./storage.ts";

/** A request closes here, unless one event is larger. */
const REQUEST_BYTES = 2 * 1024 * 1024;

/** An event that the broker has not acknowledged. */
export interface Unsent extends StoredEvent {
  /** What the broker will call it. */
  eventId: string;
  parents: string[];
  /** A snapshot is sent only once the refresh that it allows has been asked for too. */
  snapshot: boolean;
}

/** Unsent events, parents first. */
export class Outbox {
  #events = new Map<string, Unsent>();

  get size(): number {
    return this.#events.size;
  }

  add(event: Unsent): void {
    this.#events.set(event.id, event);
  }

  prepend(events: Unsent[]): void {
    this.#events = new Map([...events, ...this.#events.values()].map((event) => [event.id, event]));
  }

  remove(events: Unsent[]): void {
    for (const { id } of events) this.#events.delete(id);
  }

  /** The oldest events, as many as suit one request, and its body. */
  nextRequest(): { events: Unsent[]; body: Uint8Array } {
    const events: Unsent[] = [];
    let size = 0;
    for (const unsent of this.#events.values().take(LIMITS.requestItems)) {
      size += unsent.event.length;
      if (size > REQUEST_BYTES && events.length > 0) break;
      events.push(unsent);
    }
    return { events, body: concatBytes(...events.map(({ event }) => event)) };
  }

  /** The newest commits that the broker has, under those that it has not. */
  get foundation(): string[] {
    const parents = this.#events.values().flatMap(({ parents }) => parents);
    return parents.filter((id) => !this.#events.has(id)).toArray();
  }

  has(id: string): boolean {
    return this.#events.has(id);
  }
}
