import { sha256 } from "@noble/hashes/sha2.js";
import { Refusal } from "../errors.ts";

/** What a batch says of itself beside its events. Its u64 fields must lie below 2^53. */
export interface BatchHeader {
  /** Makes a repeated delivery recognisable. */
  batch_id: string;
  source_node_id: string;
  /** The offsets of the first and last events. */
  sequence_start: number;
  sequence_end: number;
  created_at_ms: number;
  /** The `events_hash` of the batch before, if there is one. */
  previous_batch_hash: string | null;
}

/** A batch of the log, as a leader sends it to a follower. */
export interface SyncMessage extends BatchHeader {
  event_count: number;
  /** SHA-256 of the header and the events, in hex. */
  events_hash: string;
  events: Uint8Array[];
}

/** Lets a host that has a native SHA-256 supply it. */
export interface HashOptions {
  sha256?: (bytes: Uint8Array) => Uint8Array;
}

/** Makes a batch, counting and hashing its events. */
export function createSyncMessage(
  header: BatchHeader,
  events: Uint8Array[],
  options?: HashOptions,
): SyncMessage {
  checkNodeId(header.source_node_id);
  const events_hash = hashEvents(header, events, options);
  return { ...header, event_count: events.length, events_hash, events };
}

/** Makes a batch that is part of no chain: its id follows from its place, and its time is 0. */
export function createSimpleSyncMessage(
  sourceNodeId: string,
  sequence: number,
  events: Uint8Array[],
): SyncMessage {
  return createSyncMessage({
    batch_id: batchIdOf(sourceNodeId, sequence),
    source_node_id: sourceNodeId,
    sequence_start: sequence,
    sequence_end: sequence + Math.max(events.length - 1, 0),
    created_at_ms: 0,
    previous_batch_hash: null,
  }, events);
}

/** The id of the batch that a node starts at a sequence number. */
export function batchIdOf(sourceNodeId: string, sequence: number): string {
  return `batch-${sourceNodeId}-${sequence}`;
}

/** The `events_hash` of a batch. Integers are big-endian, and byte strings follow a u32 length. */
export function hashEvents(
  header: BatchHeader,
  events: readonly Uint8Array[],
  options: HashOptions = {},
): string {
  const encoder = new TextEncoder();
  const names = [header.batch_id, header.source_node_id].map((text) => encoder.encode(text));
  const numbers = [header.sequence_start, header.sequence_end, header.created_at_ms];
  const chained = header.previous_batch_hash !== null;
  const rest = chained ? [encoder.encode(header.previous_batch_hash!), ...events] : events;

  const framed = [...names, ...rest].reduce((sum, bytes) => sum + 4 + bytes.length, 0);
  const input = new Uint8Array(framed + 8 * numbers.length + 1);
  const view = new DataView(input.buffer);
  let at = 0;
  const frame = (bytes: Uint8Array) => {
    view.setUint32(at, bytes.length);
    input.set(bytes, at + 4);
    at += 4 + bytes.length;
  };
  names.forEach(frame);
  for (const number of numbers) {
    view.setBigUint64(at, BigInt(number));
    at += 8;
  }
  input[at++] = chained ? 1 : 0;
  rest.forEach(frame);
  return (options.sha256 ?? sha256)(input).toHex();
}

/**
 * Checks all that a batch can show by itself.
 *
 * @throws {Refusal} `bad_request` if it is empty, miscounted or wrongly hashed.
 */
export function validateSyncMessage(message: SyncMessage, options?: HashOptions): void {
  const { sequence_start: start, sequence_end: end, event_count: count, events } = message;
  checkNodeId(message.source_node_id);
  if (events.length === 0) throw faulty("it has no events");
  if (start < 1) throw faulty("sequence_start must be 1 or more");
  if (count !== events.length) throw faulty(`event_count is ${count}, not ${events.length}`);
  if (end !== start + count - 1) throw faulty(`sequence_end is ${end}, not ${start + count - 1}`);
  if (message.events_hash !== hashEvents(message, events, options)) {
    throw faulty("events_hash does not match its content");
  }
}

function checkNodeId(id: string): void {
  if (/^[\w.:-]{1,128}$/.test(id) && !id.includes("..")) return;
  throw faulty('source_node_id must be 1 to 128 of A-Z, a-z, 0-9 and "._:-", without ".."');
}

function faulty(why: string): Refusal {
  return new Refusal("bad_request", `The batch is not valid: ${why}.`);
}
