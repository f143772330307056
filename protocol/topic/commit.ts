import { decodeWith, encodeWith, type Reader, type Writer } from "../bare.ts";
import {
  type ObjectRef,
  readKey,
  readRef,
  readSignature,
  writeKey,
  writeRef,
  writeSignature,
} from "./id.ts";
import { OBJECT_KIND } from "./object.ts";

/** NextGraph counts minutes from here. */
export const TIMESTAMP_EPOCH_MS = Date.UTC(2022, 1, 22, 22, 22);

/** How a body that holds an application's own bytes begins: NextGraph's `AsyncTransaction`. */
const TRANSACTION = Uint8Array.of(0, OBJECT_KIND.body, 0, 17, 0);

/** The keys of what a commit's header names. Only readers see them. */
export interface HeaderKeys {
  deps: Uint8Array[];
  acks: Uint8Array[];
  nacks: Uint8Array[];
  files: ObjectRef[];
}

/** What a commit's author signs. */
export interface CommitContent {
  /** A digest of the author's key. */
  author: Uint8Array;
  branch: Uint8Array;
  perms: Uint8Array[];
  headerKeys?: HeaderKeys;
  quorum: number;
  /** Minutes since {@link TIMESTAMP_EPOCH_MS}. */
  timestamp: number;
  metadata: Uint8Array;
  body: ObjectRef;
}

/** The object in an event's first block. */
export interface CommitObject extends CommitContent {
  signature: Uint8Array;
}

function readHeaderKeys(reader: Reader): HeaderKeys {
  reader.tag(0, "version 0 of a header's keys");
  return {
    deps: reader.list(readKey),
    acks: reader.list(readKey),
    nacks: reader.list(readKey),
    files: reader.list(readRef),
  };
}

function writeHeaderKeys(writer: Writer, { deps, acks, nacks, files }: HeaderKeys): Writer {
  return writer.u8(0)
    .list(deps, writeKey)
    .list(acks, writeKey)
    .list(nacks, writeKey)
    .list(files, writeRef);
}

function writeContent(writer: Writer, content: CommitContent): Writer {
  writeKey(writeKey(writer.u8(0), content.author), content.branch)
    .list(content.perms, writeKey)
    .optional(content.headerKeys, writeHeaderKeys)
    .uint(content.quorum)
    .u32(content.timestamp)
    .bytes(content.metadata);
  return writeRef(writer, content.body);
}

/** The bytes to sign for a commit with this content. */
export function encodeCommitContent(content: CommitContent): Uint8Array<ArrayBuffer> {
  return encodeWith((writer) => writeContent(writer, content));
}

/** The commit as an encoded object. */
export function encodeCommit(commit: CommitObject): Uint8Array {
  return encodeWith((writer) => {
    writeContent(writer.u8(0).u8(OBJECT_KIND.commit).u8(0), commit);
    writeSignature(writer, commit.signature);
  });
}

/** @throws {Refusal} `malformed_event`. */
export function decodeCommit(object: Uint8Array): CommitObject {
  return decodeWith(object, (reader) => {
    reader.tag(0, "version 0 of an object");
    reader.tag(OBJECT_KIND.commit, "a commit");
    reader.tag(0, "version 0 of a commit");
    reader.tag(0, "version 0 of a commit's content");
    return {
      author: readKey(reader),
      branch: readKey(reader),
      perms: reader.list(readKey),
      headerKeys: reader.optional(readHeaderKeys),
      quorum: reader.uint(),
      timestamp: reader.u32(),
      metadata: reader.bytes(),
      body: readRef(reader),
      signature: readSignature(reader),
    };
  });
}

/** The encoded body object that carries these bytes. */
export function encodeTransaction(bytes: Uint8Array): Uint8Array {
  return encodeWith((writer) => writer.fixed(TRANSACTION).bytes(bytes));
}

/** @throws {Refusal} `malformed_event` if the body is of another kind. */
export function decodeTransaction(body: Uint8Array): Uint8Array {
  return decodeWith(body, (reader) => {
    for (const tag of TRANSACTION) reader.tag(tag, "a transaction");
    return reader.bytes();
  });
}
