/** The content of a `registry.yaml`, and the body of `GET /v1/registry`. */
export interface RegistryDocument {
  version: string;
  /** Subject templates by class name. */
  subject_classes: Record<string, string>;
  streams: StreamEntry[];
  events: EventEntry[];
}

/** A JetStream stream, before it is resolved for a workspace. */
export interface StreamEntry {
  name: string;
  subject_classes: string[];
  retention: Retention;
  max_age: string;
  discard: Discard;
  duplicate_window: string;
}

/** An event type as a registry declares it. */
export interface EventEntry {
  type: string;
  schema: string;
  subject_class: string;
  durability: Durability;
  trust_domains: string[];
  capabilities: string[];
}

// These three are the vocabulary of the file format, which NATS fixes and no registry can extend.

/** `jetstream` events are stored; `core` events reach only those who are listening. */
export const DURABILITIES = ["jetstream", "core"] as const;
/** JetStream's retention policies. A `workqueue` gives each message to one worker. */
export const RETENTIONS = ["limits", "workqueue", "interest"] as const;
/** Which message JetStream drops when a stream is full. */
export const DISCARDS = ["old", "new"] as const;

/** One of {@link DURABILITIES}. */
export type Durability = typeof DURABILITIES[number];
/** One of {@link RETENTIONS}. */
export type Retention = typeof RETENTIONS[number];
/** One of {@link DISCARDS}. */
export type Discard = typeof DISCARDS[number];

const UNIT_NS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };

/** A registry's duration, such as `24h`, in milliseconds; `NaN` if the text is not one. */
export function durationMs(text: string): number {
  const [, count, unit] = /^(\d+)(ns|us|ms|s|m|h)$/.exec(text) ?? [];
  return Number(count) * UNIT_NS[unit as keyof typeof UNIT_NS] / 1e6;
}
