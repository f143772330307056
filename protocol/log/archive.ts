// The export file. docs/replication.md defines it.
import { z } from "zod";
import { encodeWith, type Reader } from "../bare.ts";
import { REFUSAL_STATUS, type RefusalCode } from "../errors.ts";
import { parseDocument, shaped } from "../shape.ts";
import { isId } from "../topic/id.ts";
import { IDENTIFIER } from "./bodies.ts";
import { decodeStream } from "./stream.ts";

/** What every export starts with. */
export const MAGIC: Uint8Array = new TextEncoder().encode("countersign export 1\n");

const COUNT = z.int().min(0);
const OFFSET = z.int().min(1);
const ID = z.string().refine(isId, "must be an id of 44 characters");

/** What a node says of one point of a log, and its signature. */
const WORD = {
  tenant_id: IDENTIFIER,
  offset: OFFSET,
  events_hash: z.string(),
  created_at: z.iso.datetime(),
  signer_key_id: z.string(),
  /** Only from a node whose key the log has not recorded by that offset, such as a follower. */
  signer_public_key: z.string().optional(),
  signature: z.string(),
};

/** The shape of a checkpoint. */
export const CHECKPOINT = z.strictObject({ kind: z.literal("checkpoint"), epoch: OFFSET, ...WORD });

const LABEL = z.discriminatedUnion("kind", [
  CHECKPOINT,
  z.strictObject({ kind: z.literal("batch") }),
  z.strictObject({ kind: z.literal("block"), workspace: IDENTIFIER, offset: OFFSET }),
  z.strictObject({ kind: z.literal("record"), offset: OFFSET, accepted_at: COUNT }),
  z.strictObject({
    kind: z.literal("tombstone"),
    offset: OFFSET,
    accepted_at: COUNT,
    workspace: IDENTIFIER,
    topic: ID,
    id: ID,
    nonce: z.string(),
    size: COUNT,
    parents: z.array(ID),
  }),
  z.strictObject({ kind: z.literal("counter"), name: z.string(), value: COUNT }),
  z.strictObject({
    kind: z.literal("interaction"),
    workspace: IDENTIFIER,
    interaction: z.string(),
    offset: OFFSET,
    expires_at: z.int().nullable(),
    resolved_offset: OFFSET.nullable(),
  }),
  z.strictObject({ kind: z.literal("snapshot"), digest: z.string(), ...WORD }),
  z.strictObject({
    kind: z.literal("error"),
    code: z.enum(Object.keys(REFUSAL_STATUS) as RefusalCode[]),
    detail: z.string(),
    offset: COUNT.optional(),
  }),
]);

/** Says what a frame is. */
export type Label<Kind = string> = Extract<z.infer<typeof LABEL>, { kind: Kind }>;

/** One piece of an export. */
export interface Frame {
  label: Label;
  data: Uint8Array;
  /** The whole frame, as it was encoded. */
  bytes: Uint8Array;
}

/** A frame is two BARE byte strings: its label as JSON, and its data. */
export function encodeFrame(label: Label, data: Uint8Array = new Uint8Array()): Uint8Array {
  return encodeWith((writer) => writer.string(JSON.stringify(label)).bytes(data));
}

/** @throws {Refusal} `bad_request` unless the bytes are an export's. */
export async function* decodeFrames(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Frame> {
  let started = false;
  const read = (reader: Reader) => {
    if (started) return readFrame(reader);
    if (MAGIC.some((byte) => byte !== reader.u8())) {
      reader.fail("this is not an export that this Countersign can read");
    }
    started = true;
  };
  for await (const frame of decodeStream(chunks, read)) if (frame) yield frame;
}

function readFrame(reader: Reader): Frame {
  const start = reader.offset;
  const [text, data] = [reader.bytes(), reader.bytes()];
  return { label: shaped(LABEL, parseDocument(text)), data, bytes: reader.since(start) };
}
