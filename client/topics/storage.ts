/** An event as a device keeps it: still encrypted, exactly as it travels. */
export interface StoredEvent {
  id: string;
  event: Uint8Array;
  /** The encoded content of each block of a body too large to travel in its event. */
  blocks: Uint8Array[];
  /** Whether it is in the outbox. */
  unsent: boolean;
}

/** One atomic, durable change, applied in the order of these fields. */
export interface StoreChange {
  /** An id that is already stored is left as it is. */
  add: StoredEvent[];
  /** Ids that leave the outbox. */
  sent: string[];
  /** Ids to delete, unless they are in the outbox. */
  forget: string[];
}

/** One topic's events on this device. Several tabs or processes may have it open at once. */
export interface TopicStore {
  /** In the order in which they were first added, which puts parents first. */
  load(): Promise<StoredEvent[]>;
  write(change: StoreChange): Promise<void>;
  close(): void;
}

/**
 * Opens the store of the topic with this name. A storage that can see what other tabs add passes
 * that to `onAdded`.
 */
export type TopicStorage = (
  name: string,
  onAdded: (events: StoredEvent[]) => void,
) => Promise<TopicStore>;
