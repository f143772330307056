import { decodeWith, encodeWith, type Reader, splitWith, type Writer } from "../bare.ts";
import { LIMITS } from "../limits.ts";
import { type Block, readBlock, writeBlock } from "./block.ts";
import { readKey, readSignature, writeKey, writeSignature } from "./id.ts";

/** What the topic key and the publisher both sign: NextGraph's `EventContentV0`. */
export interface EventContent {
  topic: Uint8Array;
  publisher: Uint8Array;
  /** Counts per publisher, across topics. It is also the nonce of `key`. */
  seq: bigint;
  /** The commit's root first. A certificate refresh has none. */
  blocks: Block[];
  /** Roots of files that were uploaded ahead of the event. */
  fileIds: Uint8Array[];
  /** The encrypted commit key, or a certificate refresh's encrypted reference. */
  key: Uint8Array;
}

/** A signed topic event. */
export interface TopicEvent extends EventContent {
  topicSig: Uint8Array;
  publisherSig: Uint8Array;
}

const FORWARDED_PEER = 1;
/** Two tagged signatures end every event. */
const SIGNATURES_BYTES = 2 * 65;

/** The version, topic, publisher and seq that precede the blocks. */
export const EVENT_PREFIX_BYTES = 1 + 33 + 34 + 8;

export function readEvent(reader: Reader): TopicEvent {
  reader.tag(0, "version 0 of a topic event");
  const topic = readKey(reader);
  reader.tag(FORWARDED_PEER, "a Forwarded publisher");
  return {
    topic,
    publisher: readKey(reader),
    seq: reader.u64(),
    blocks: reader.list(readBlock, LIMITS.requestItems),
    fileIds: reader.list(readKey, LIMITS.requestItems),
    key: reader.bytes(),
    topicSig: readSignature(reader),
    publisherSig: readSignature(reader),
  };
}

function writeContent(writer: Writer, content: EventContent): Writer {
  writeKey(writer, content.topic).u8(FORWARDED_PEER);
  return writeKey(writer, content.publisher)
    .u64(content.seq)
    .list(content.blocks, writeBlock)
    .list(content.fileIds, writeKey)
    .bytes(content.key);
}

/**
 * Decodes one event. Its byte fields are views of `bytes`.
 *
 * @throws {Refusal} `malformed_event` or `too_large`.
 */
export function decodeEvent(bytes: Uint8Array): TopicEvent {
  return decodeWith(bytes, readEvent);
}

export function encodeEvent(event: TopicEvent): Uint8Array<ArrayBuffer> {
  return encodeWith((writer) => {
    writeContent(writer.u8(0), event);
    writeSignature(writeSignature(writer, event.topicSig), event.publisherSig);
  });
}

/** The bytes to sign for an event with this content. */
export function encodeEventContent(content: EventContent): Uint8Array<ArrayBuffer> {
  return encodeWith((writer) => writeContent(writer, content));
}

/** The part of an encoded event that its signatures cover. */
export function signedPart(event: Uint8Array): Uint8Array {
  return event.subarray(1, -SIGNATURES_BYTES);
}

/**
 * Cuts a request body into its encoded events.
 *
 * @throws {Refusal} `malformed_event` or `too_large`.
 */
export function splitEvents(bytes: Uint8Array): Uint8Array[] {
  return splitWith(bytes, readEvent, LIMITS.requestItems);
}
