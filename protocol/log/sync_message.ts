import { sha256 } from "@noble/hashes/sha2.js";
import { Refusal } from "../errors.ts";
import { utf8 } from "../slab.ts";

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
  sha256?: () => { update(bytes: Uint8Array): unknown; digest(): Uint8Array };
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

/** Short pieces gather here, since each call of a native hash costs as much as some kilobytes. */
const gathered = new Uint8Array(64 * 1024);
const numbers = new DataView(gathered.buffer);

/**
 * The `events_hash` of a batch. Integers are big-endian, and byte strings follow a u32 length.
 *
 * @param events Each is done with before the next is asked for.
 */
export function hashEvents(
  header: BatchHeader,
  events: Iterable<Uint8Array>,
  options: HashOptions = {},
): string {
  const hash = (options.sha256 ?? sha256.create)();
  let at = 0;
  const frame = (bytes: Uint8Array) => {
    numbers.setUint32(at, bytes.length);
    at += 4;
    // Room is left for the numbers, or the next length.
    if (at + bytes.length + 32 <= gathered.length) {
      gathered.set(bytes, at);
      at += bytes.length;
    } else {
      hash.update(gathered.subarray(0, at));
      hash.update(bytes);
      at = 0;
    }
  };
  frame(utf8(header.batch_id));
  frame(utf8(header.source_node_id));
  for (const number of [header.sequence_start, header.sequence_end, header.created_at_ms]) {
    numbers.setBigUint64(at, BigInt(number));
    at += 8;
  }
  gathered[at++] = header.previous_batch_hash === null ? 0 : 1;
  if (header.previous_batch_hash !== null) frame(utf8(header.previous_batch_hash));
  for (const event of events) frame(event);
  hash.update(gathered.subarray(0, at));
  return hash.digest().toHex();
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
