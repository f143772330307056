// These bytes are hashed for ever: docs/formats.md defines them, and they never change.
import { decodeWith, encodeEach, encodeWith, type Reader, type Writer } from "../bare.ts";
import { isIdentifier } from "../envelope/identifier.ts";
import { isKeyId } from "../keys/key_id.ts";
import { LIMITS } from "../limits.ts";

const VERSION = 1;

/** A kind's number is its place in this list. New kinds go at the end. */
export const RECORD_KINDS = [
  "envelope",
  "topic_event",
  "block",
  "given_root",
  "root",
  "node_key",
  "registry",
  "delegation",
  "revocation",
  "topic_refresh",
  "consumer",
  "consumer_deletion",
  "acknowledgement",
  "epoch",
  "horizon",
] as const;

/** What a record holds. */
export type RecordKind = typeof RECORD_KINDS[number];

/** The kinds that a token authorises. */
const ATTRIBUTED: ReadonlySet<RecordKind> = new Set([
  "topic_event",
  "block",
  "topic_refresh",
  "consumer",
  "consumer_deletion",
  "acknowledgement",
]);

/** A key, and the delegations that it invokes, its own first. */
export interface Caller {
  keyId: string;
  chain: readonly string[];
}

/** Whose token authorised a record, and where. The token itself is never recorded. */
export interface Attribution extends Caller {
  workspace: string;
}

/** One entry of a tenant's log. */
export interface LogRecord {
  kind: RecordKind;
  attribution?: Attribution;
  body: Uint8Array;
}

/** A record's bytes, as a batch holds them. */
export function encodeRecord(record: LogRecord): Uint8Array {
  return encodeWith((writer) => writeRecord(writer, record));
}

/** The bytes of many records, as views of one buffer. */
export function encodeRecords(records: readonly LogRecord[]): Uint8Array[] {
  const size = records.reduce(
    (sum, { attribution, body }) => sum + body.length + (attribution ? 256 : 8),
    0,
  );
  return encodeEach(records, size, writeRecord);
}

/** @throws {Refusal} `bad_request` for malformed bytes, and for an unknown version or kind. */
export function decodeRecord(bytes: Uint8Array): LogRecord {
  return decodeWith(bytes, readRecord, "bad_request");
}

/** Writes a record's bytes. */
export function writeRecord(writer: Writer, { kind, attribution, body }: LogRecord): Writer {
  return writer
    .uint(VERSION)
    .uint(RECORD_KINDS.indexOf(kind))
    .optional(attribution, writeAttribution)
    .bytes(body);
}

function readRecord(reader: Reader): LogRecord {
  const version = reader.uint();
  if (version !== VERSION) reader.fail(`record version ${version} needs a newer Countersign`);
  const number = reader.uint();
  const kind = RECORD_KINDS[number] ??
    reader.fail(`record kind ${number} needs a newer Countersign`);
  const attribution = reader.optional(readAttribution);
  if (ATTRIBUTED.has(kind) !== (attribution !== undefined)) {
    reader.fail(`a ${kind} record ${attribution ? "takes no" : "needs an"} attribution`);
  }
  return { kind, attribution, body: reader.bytes() };
}

function writeAttribution(writer: Writer, { workspace, keyId, chain }: Attribution): Writer {
  return writer.string(workspace).string(keyId).list(chain, (writer, id) => writer.string(id));
}

function readAttribution(reader: Reader): Attribution {
  const workspace = reader.string();
  const keyId = reader.string();
  const chain = reader.list((reader) => reader.string(), LIMITS.chainDepth);
  if (!isIdentifier(workspace) || !isKeyId(keyId) || !chain.every(isIdentifier)) {
    reader.fail("the attribution holds a malformed id");
  }
  return { workspace, keyId, chain };
}
