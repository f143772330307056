import { decodeWith, encodeWith, type Reader } from "../bare.ts";
import { Refusal } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { type Block, decodeBlockContent } from "./block.ts";
import { openChunk } from "./chunk.ts";
import { readKey, writeKey } from "./id.ts";
import { type BlockSource, OBJECT_KIND, openObject } from "./object.ts";

/** The part of a commit that a broker can read. Its parents are `acks` and `nacks`. */
export interface CommitHeader {
  deps: Uint8Array[];
  ndeps: Uint8Array[];
  compact: boolean;
  acks: Uint8Array[];
  nacks: Uint8Array[];
  files: Uint8Array[];
  nfiles: Uint8Array[];
}

/** A header that names nothing. A commit with such a header is sent without one. */
export const EMPTY_HEADER: Readonly<CommitHeader> = {
  deps: [],
  ndeps: [],
  compact: false,
  acks: [],
  nacks: [],
  files: [],
  nfiles: [],
};

function readHeader(reader: Reader): CommitHeader {
  const ids = () => reader.list(readKey, LIMITS.knownHeads);
  reader.tag(0, "version 0 of an object");
  reader.tag(OBJECT_KIND.header, "a commit header");
  reader.tag(0, "version 0 of a commit header");
  return {
    deps: ids(),
    ndeps: ids(),
    compact: reader.bool(),
    acks: ids(),
    nacks: ids(),
    files: ids(),
    nfiles: ids(),
  };
}

/** The header as an encoded object. */
export function encodeHeader(header: CommitHeader): Uint8Array {
  return encodeWith((writer) =>
    writer.u8(0).u8(OBJECT_KIND.header).u8(0)
      .list(header.deps, writeKey)
      .list(header.ndeps, writeKey)
      .bool(header.compact)
      .list(header.acks, writeKey)
      .list(header.nacks, writeKey)
      .list(header.files, writeKey)
      .list(header.nfiles, writeKey)
  );
}

/**
 * Decrypts the header of the commit with this root block.
 *
 * @param maxBytes How much of `source` may be read, if the header has blocks of its own.
 * @throws {Refusal} `malformed_event` or `too_large`.
 */
export function openHeader(
  { headerKey: key, content }: Block,
  source: BlockSource,
  maxBytes: number,
): Readonly<CommitHeader> {
  if (!key) return EMPTY_HEADER;
  const { header } = decodeBlockContent(content);
  if (header.kind === "id") {
    return decodeWith(openObject({ id: header.id, key }, source, maxBytes), readHeader);
  }
  if (header.kind !== "embedded") return EMPTY_HEADER;
  const chunk = openChunk({ encrypted: header.encrypted, children: [] }, key);
  if ("data" in chunk) return decodeWith(chunk.data, readHeader);
  throw new Refusal("malformed_event", "An embedded commit header must be a single data chunk.");
}
