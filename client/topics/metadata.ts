import { decodeWith, encodeWith } from "../../protocol/bare.ts";
import { idText, parseId } from "../../protocol/topic/id.ts";
import { type AuthorClaim, readClaim, writeClaim } from "./author.ts";
import { Coverage, type Stamp } from "./coverage.ts";

/** What this client puts in a commit's metadata, which is signed and encrypted with it. */
export interface Metadata {
  /** The event's own. It keeps two commits that are otherwise equal from sharing an id. */
  seq: number;
  time: number;
  /** One for each parent, so that a reader can tell a hidden parent from a withheld one. */
  parents: Stamp[];
  /** Present in a snapshot. */
  covers?: Coverage;
  author?: AuthorClaim;
}

/** "cs": what tells this metadata from that of NextGraph's own applications. */
const MAGIC = Uint8Array.of(0x63, 0x73);
const VERSION = 1;

export function encodeMetadata({ seq, time, parents, covers, author }: Metadata): Uint8Array {
  return encodeWith((writer) =>
    writer.fixed(MAGIC).u8(VERSION).uint(seq).uint(time)
      .list(parents, (_, parent) => writer.fixed(parseId(parent.publisher)).uint(parent.seq))
      .optional(covers, (_, coverage) => coverage.write(writer))
      .optional(author, writeClaim)
  );
}

/** Returns `undefined` for a commit that another program wrote. */
export function decodeMetadata(bytes: Uint8Array): Metadata | undefined {
  if (!MAGIC.every((byte, i) => bytes[i] === byte)) return undefined;
  return decodeWith(bytes.subarray(MAGIC.length), (reader) => {
    reader.tag(VERSION, "a commit that this version of the client can read");
    return {
      seq: reader.uint(),
      time: reader.uint(),
      parents: reader.list(() => ({ publisher: idText(reader.fixed(32)), seq: reader.uint() })),
      covers: reader.optional(Coverage.read),
      author: reader.optional(readClaim),
    };
  });
}
