import { blake3 } from "@noble/hashes/blake3.js";
import { decodeWith, encodeWith, type Reader, splitWith, type Writer } from "../bare.ts";
import { Refusal } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { idText, readKey, writeKey } from "./id.ts";

/** Where a commit's header is. Other blocks have `none`, or `random_access` in uploaded files. */
export type HeaderPlace =
  | { kind: "id"; id: Uint8Array }
  | { kind: "embedded"; encrypted: Uint8Array }
  | { kind: "none" }
  | { kind: "random_access" };

/** The part of a block that its id covers. */
export interface BlockContent {
  header: HeaderPlace;
  children: Uint8Array[];
  encrypted: Uint8Array;
}

/** A block as it travels. */
export interface Block {
  /** Decrypts a commit's header. The block's id does not cover it. */
  headerKey?: Uint8Array;
  /** An encoded {@link BlockContent}. */
  content: Uint8Array;
}

const HEADER_KINDS = ["id", "embedded", "none", "random_access"] as const;

function readHeaderPlace(reader: Reader): HeaderPlace {
  const kind = HEADER_KINDS[reader.u8()] ?? reader.fail("unknown kind of commit header");
  if (kind === "id") return { kind, id: readKey(reader) };
  if (kind === "embedded") return { kind, encrypted: reader.bytes() };
  return { kind };
}

function readContent(reader: Reader): BlockContent {
  reader.tag(0, "version 0 of a block's content");
  return {
    header: readHeaderPlace(reader),
    children: reader.list(readKey, Math.floor(LIMITS.blockBytes / 33)),
    encrypted: reader.bytes(),
  };
}

export function decodeBlockContent(content: Uint8Array): BlockContent {
  return decodeWith(content, readContent);
}

export function encodeBlockContent({ header, children, encrypted }: BlockContent): Uint8Array {
  return encodeWith((writer) => {
    writer.u8(0).u8(HEADER_KINDS.indexOf(header.kind));
    if (header.kind === "id") writeKey(writer, header.id);
    if (header.kind === "embedded") writer.bytes(header.encrypted);
    writer.list(children, writeKey).bytes(encrypted);
  });
}

export function readBlock(reader: Reader): Block {
  const start = reader.offset;
  reader.tag(0, "version 0 of a block");
  const headerKey = reader.optional(readKey);
  const contentStart = reader.offset;
  readContent(reader);
  const size = reader.offset - start;
  if (size > LIMITS.blockBytes) {
    throw new Refusal(
      "too_large",
      `A block has ${size} bytes; the limit is ${LIMITS.blockBytes}. Cut it into a tree of blocks.`,
    );
  }
  return { headerKey, content: reader.since(contentStart) };
}

export function writeBlock(writer: Writer, { headerKey, content }: Block): Writer {
  return writer.u8(0).optional(headerKey, writeKey).fixed(content);
}

/** The encoded block that holds this encoded content. */
export function blockFromContent(content: Uint8Array, headerKey?: Uint8Array): Uint8Array {
  return encodeWith((writer) => writeBlock(writer, { headerKey, content }));
}

/** The raw id of the block with this encoded content. */
export function blockId(content: Uint8Array): Uint8Array {
  return blake3(content);
}

/** The ids of the blocks directly below the one with this encoded content. */
export function childIds(content: Uint8Array): string[] {
  return decodeBlockContent(content).children.map(idText);
}

/**
 * Cuts a request body into its encoded blocks.
 *
 * @throws {Refusal} `malformed_event` or `too_large`.
 */
export function splitBlocks(bytes: Uint8Array): Uint8Array[] {
  return splitWith(bytes, readBlock, LIMITS.requestItems);
}
