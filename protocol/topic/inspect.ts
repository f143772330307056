import { blake3 } from "@noble/hashes/blake3.js";
import { decodeWith } from "../bare.ts";
import { Refusal } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { blockId, readBlock } from "./block.ts";
import { decodeEvent, signedPart, type TopicEvent } from "./event.ts";
import { EMPTY_HEADER, openHeader } from "./header.ts";
import { idText } from "./id.ts";
import { type BlockSource, REF_BYTES } from "./object.ts";
import { strip } from "./stripped.ts";

export { blockFromContent, childIds } from "./block.ts";

/** A block under its id. `content` is the encoded block content. */
export interface InspectedBlock {
  id: string;
  content: Uint8Array;
  headerKey?: Uint8Array;
}

/** All that can be learnt from an event without the topic's secret. */
export interface InspectedEvent {
  topic: string;
  publisher: string;
  seq: bigint;
  /** The commit's id; for a certificate refresh, the hash of `signed`. */
  id: string;
  certificate: boolean;
  /** The header's acks and nacks, each once. */
  parents: string[];
  fileIds: string[];
  blocks: InspectedBlock[];
  /** The encrypted commit key or certificate reference. */
  key: Uint8Array;
  /** The form to store beside the blocks. */
  stripped: Uint8Array;
  /** What both signatures cover. */
  signed: Uint8Array;
  topicKey: Uint8Array;
  topicSig: Uint8Array;
  publisherKey: Uint8Array;
  publisherSig: Uint8Array;
}

/**
 * Decodes an event, hashes its blocks and decrypts its header. It does not check the signatures.
 *
 * @throws {Refusal} `malformed_event` or `too_large`.
 */
export function inspectEvent(bytes: Uint8Array): InspectedEvent {
  const event = decodeEvent(bytes);
  const certificate = event.blocks.length === 0;
  checkShape(event, certificate);
  const signed = signedPart(bytes);
  const ids = event.blocks.map(({ content }) => blockId(content));
  const blocks = event.blocks.map(({ content }, i) => ({ id: idText(ids[i]), content }));
  // A real header repeats no block, so it is no larger than the event that carries it.
  const { acks, nacks } = certificate
    ? EMPTY_HEADER
    : openHeader(event.blocks[0], sourceOf(blocks), Math.min(bytes.length, LIMITS.blockBytes));
  return {
    topic: idText(event.topic),
    publisher: idText(event.publisher),
    seq: event.seq,
    id: certificate ? idText(blake3(signed)) : blocks[0].id,
    certificate,
    parents: [...new Set([...acks, ...nacks].map(idText))],
    fileIds: event.fileIds.map(idText),
    blocks,
    key: event.key,
    stripped: strip(bytes, event.blocks, ids),
    signed,
    topicKey: event.topic,
    topicSig: event.topicSig,
    publisherKey: event.publisher,
    publisherSig: event.publisherSig,
  };
}

function checkShape({ key, fileIds }: TopicEvent, certificate: boolean): void {
  if (certificate && (key.length !== REF_BYTES || fileIds.length > 0)) {
    throw new Refusal(
      "malformed_event",
      `An event without blocks is a certificate refresh: no file_ids, and a key of ${REF_BYTES} bytes.`,
    );
  }
  if (!certificate && key.length !== 32) {
    throw new Refusal("malformed_event", `A commit's key has 32 bytes, not ${key.length}.`);
  }
}

/** Looks blocks up by id. Most headers are embedded, so the index is built on first use. */
export function sourceOf(blocks: InspectedBlock[]): BlockSource {
  let byId: Map<string, Uint8Array> | undefined;
  return (id) => (byId ??= new Map(blocks.map(({ id, content }) => [id, content]))).get(id);
}

/**
 * Decodes one block and hashes it.
 *
 * @throws {Refusal} `malformed_event` or `too_large`.
 */
export function inspectBlock(bytes: Uint8Array): InspectedBlock {
  const { content, headerKey } = decodeWith(bytes, readBlock);
  return { id: idText(blockId(content)), content, headerKey };
}
