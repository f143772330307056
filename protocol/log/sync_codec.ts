// The two forms in which a batch travels. Decoding checks form only; `validateSyncMessage` does the rest.
import { z } from "zod";
import { decodeWith, encodeWith, type Reader } from "../bare.ts";
import { shaped } from "../shape.ts";
import type { SyncMessage } from "./sync_message.ts";

/** A batch as JSON holds it: each event is an array of byte values. */
export type SyncMessageJson = Omit<SyncMessage, "events"> & { events: number[][] };

const U64 = z.int().min(0);
const JSON_FORM = z.object({
  batch_id: z.string(),
  source_node_id: z.string(),
  sequence_start: U64,
  sequence_end: U64,
  event_count: U64,
  events_hash: z.string(),
  created_at_ms: U64,
  previous_batch_hash: z.string().nullable(),
  events: z.array(z.array(z.int().min(0).max(255))),
});

/** The JSON form of a batch, ready for `JSON.stringify`. */
export function syncMessageToJson(message: SyncMessage): SyncMessageJson {
  return { ...message, events: message.events.map((event) => Array.from(event)) };
}

/** @throws {Refusal} `bad_request` unless the value is the JSON form of a batch. */
export function syncMessageFromJson(value: unknown): SyncMessage {
  const message = shaped(JSON_FORM, value) as SyncMessageJson;
  return { ...message, events: message.events.map((event) => Uint8Array.from(event)) };
}

/** The binary form of a batch: its fields in order, in BARE. */
export function encodeSyncMessage(message: SyncMessage): Uint8Array<ArrayBuffer> {
  return encodeWith((writer) =>
    writer
      .reserve(message.events.reduce((sum, { length }) => sum + length + 4, 0))
      .string(message.batch_id)
      .string(message.source_node_id)
      .u64(BigInt(message.sequence_start))
      .u64(BigInt(message.sequence_end))
      .u64(BigInt(message.event_count))
      .string(message.events_hash)
      .u64(BigInt(message.created_at_ms))
      .optional(message.previous_batch_hash ?? undefined, (writer, hash) => writer.string(hash))
      .list(message.events, (writer, event) => writer.bytes(event))
  );
}

/** @throws {Refusal} `bad_request` unless the bytes are exactly one batch. */
export function decodeSyncMessage(bytes: Uint8Array): SyncMessage {
  return decodeWith(bytes, readSyncMessage, "bad_request");
}

/** Reads the next of several batches. Its events are views of the input. */
export function readSyncMessage(reader: Reader): SyncMessage {
  return {
    batch_id: reader.string(),
    source_node_id: reader.string(),
    sequence_start: readNumber(reader),
    sequence_end: readNumber(reader),
    event_count: readNumber(reader),
    events_hash: reader.string(),
    created_at_ms: readNumber(reader),
    previous_batch_hash: reader.optional((reader) => reader.string()) ?? null,
    events: reader.list((reader) => reader.bytes()),
  };
}

function readNumber(reader: Reader): number {
  const value = reader.u64();
  if (value > Number.MAX_SAFE_INTEGER) reader.fail(`${value} is past 2^53`);
  return Number(value);
}
