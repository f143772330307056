/** The rows of the store. Batches, records, envelopes and blocks are the log; it yields the rest. */
import type { Delegation, ListedRoot } from "../protocol/keys/statements.ts";
import type { Attribution, RecordKind } from "../protocol/log/record.ts";
import { Table } from "./table.ts";

/** A row's body is `null` when it is too large to come along; `Rows.bodyOf` gets it either way. */
export interface WithBody<Body> {
  size: number;
  body: Body | null;
}

/** A batch without its records. */
export interface BatchRow {
  last: number;
  first: number;
  batch_id: string;
  node: string;
  created_at: number;
  previous_hash: string | null;
  hash: string;
  size: number;
}
export const batches = new Table<BatchRow>("batches", {
  id: "last",
  values: ["first", "batch_id", "node", "created_at", "previous_hash", "hash", "size"],
  appendOnly: true,
});

/** Any record but an envelope. A topic event's body is stripped, and a block's is only its id. */
export interface RecordRow extends WithBody<Uint8Array> {
  offset: number;
  kind: RecordKind;
  attribution: Attribution | null;
}
export const records = new Table<RecordRow>("records", {
  id: "offset",
  values: ["kind", "attribution", "size", "body"],
  json: ["attribution"],
  appendOnly: true,
});

/** An envelope, in canonical form. */
export interface EnvelopeRow extends WithBody<string> {
  event_id: string;
  offset: number;
  /** The subject's first two tokens after the workspace, such as `thread` and the thread's id. */
  family: string;
  lane: string;
  subject: string;
  /** The agents that it names, if any. */
  agents: readonly string[] | null;
  accepted_at: number;
  /** For a message of a work queue, the time from which it is no longer handed out. */
  queued_until: number | null;
}

/** A row that is not yet stored may hold its body as UTF-8. */
export type StagedEnvelope = Omit<EnvelopeRow, "body"> & WithBody<string | Uint8Array>;
export const envelopes = new Table<StagedEnvelope>("envelopes", {
  scope: ["workspace"],
  id: "event_id",
  values: [
    "offset",
    "family",
    "lane",
    "subject",
    "agents",
    "accepted_at",
    "queued_until",
    "size",
    "body",
  ],
  json: ["agents"],
  text: ["body"],
  appendOnly: true,
});

/** What decides which consumers an envelope is for. */
export type MessageRow = Pick<EnvelopeRow, "offset" | "subject" | "agents" | "queued_until">;

/** The same rows, found by offset. They are written through `envelopes`. */
export const messages = new Table<MessageRow>("envelopes", {
  scope: ["workspace"],
  id: "offset",
  values: ["subject", "agents", "queued_until"],
  json: ["agents"],
});

/** The same rows again, for reading their bodies. */
export const envelopeBodies = new Table<WithBody<string> & { offset: number }>("envelopes", {
  id: "offset",
  values: ["size", "body"],
});

/** A key that the log names. Its public half is unknown if it was only ever revoked. */
export interface KeyRow {
  key_id: string;
  public_key: string | null;
  /** Where it was recorded as a broker's own key. */
  node_offset: number | null;
  /** Where it was revoked for all purposes, present and future. */
  revoked_offset: number | null;
}
export const keys = new Table<KeyRow>("keys", {
  id: "key_id",
  values: ["public_key", "node_offset", "revoked_offset"],
});

/** A root or a delegation. */
export interface GrantRow {
  /** The delegation's id, or `DOMAIN:KEY_ID` for a root. */
  grant_id: string;
  key_id: string;
  /** The grants above it, its root last. */
  issuers: string[];
  offset: number;
  revoked_offset: number | null;
  statement: Delegation | ListedRoot;
}
export const grants = new Table<GrantRow>("grants", {
  id: "grant_id",
  values: ["key_id", "issuers", "offset", "revoked_offset", "statement"],
  json: ["issuers", "statement"],
});

/** The bytes stored under a grant, by its key and all below it. */
export const usage = new Table<{ grant_id: string; bytes: number }>("usage", {
  id: "grant_id",
  values: ["bytes"],
});

/** The highest `sequence` accepted from each key. */
export const signers = new Table<{ key_id: string; sequence: number }>("signers", {
  id: "key_id",
  values: ["sequence"],
});

/** The highest `conductor_epoch` accepted for each conductor. */
export const conductors = new Table<{ conductor_id: string; epoch: number }>("conductors", {
  scope: ["workspace"],
  id: "conductor_id",
  values: ["epoch"],
});

/** A permission or a question that was asked. */
export interface InteractionRow {
  /** Its kind, thread and id. */
  interaction: string;
  offset: number;
  expires_at: number | null;
  resolved_offset: number | null;
}
export const interactions = new Table<InteractionRow>("interactions", {
  scope: ["workspace"],
  id: "interaction",
  values: ["offset", "expires_at", "resolved_offset"],
});

/** A block's encoded content, and the record that first brought it. */
export interface BlockRow extends WithBody<Uint8Array> {
  block_id: string;
  offset: number;
}
export const blocks = new Table<BlockRow>("blocks", {
  scope: ["workspace"],
  id: "block_id",
  values: ["offset", "size", "body"],
  appendOnly: true,
});

/** The same rows without their bodies. They are written through `blocks`. */
export const blockOffsets = new Table<Pick<BlockRow, "block_id" | "offset">>("blocks", {
  scope: ["workspace"],
  id: "block_id",
  values: ["offset"],
});

/** The same rows in every workspace, for reading the bodies that a record brought. */
export const blockBodies = new Table<Omit<BlockRow, "offset">>("blocks", {
  id: "block_id",
  values: ["size", "body"],
});

/** A topic. Its events are numbered from 1 by *position*, in log order, and so parents first. */
export interface TopicRow {
  topic: string;
  /** The offset of its first event, which stands for it in `commits`. */
  number: number;
  /** The offset of its latest event or refresh. */
  offset: number;
  /** The latest position. */
  length: number;
  /** How many commits no refresh has hidden, and their size. */
  commits: number;
  bytes: number;
  /** How many heads there are. */
  width: number;
  /** The position of the latest certificate refresh, or 0. */
  last_certificate: number;
  /** Every commit up to this position is hidden. */
  hidden_floor: number;
  refresh_offset: number | null;
  /** The position of each head, by its id. */
  heads: Record<string, number>;
}
export const topics = new Table<TopicRow>("topics", {
  scope: ["workspace"],
  id: "topic",
  values: [
    "number",
    "offset",
    "length",
    "commits",
    "bytes",
    "width",
    "last_certificate",
    "hidden_floor",
    "refresh_offset",
    "heads",
  ],
  json: ["heads"],
});

/** A topic event's place in its DAG. */
export interface CommitRow {
  commit_id: string;
  position: number;
  /** Its publisher and seq. */
  nonce: string;
  offset: number;
  /** Of the whole event. */
  size: number;
  certificate: 0 | 1;
  /** Every commit up to this position is this one or an ancestor of it. */
  covers: number;
  /** The offset of the refresh that hid it. */
  hidden_offset: number | null;
  /** Their positions. */
  parents: number[];
}
export const commits = new Table<CommitRow>("commits", {
  scope: ["topic"],
  id: "commit_id",
  values: [
    "position",
    "nonce",
    "offset",
    "size",
    "certificate",
    "covers",
    "hidden_offset",
    "parents",
  ],
  json: ["parents"],
  appendOnly: true,
});

/** What it takes to choose a commit for a reader, and to find its event. */
export type CommitPlace = Omit<CommitRow, "nonce" | "covers" | "parents">;

/** The same rows, with only that. */
export const commitPlaces = new Table<CommitPlace>("commits", {
  scope: ["topic"],
  id: "position",
  values: ["commit_id", "offset", "size", "certificate", "hidden_offset"],
});

/** The same rows, found by nonce. They are written through `commits`. */
export const nonces = new Table<Pick<CommitRow, "nonce" | "commit_id">>("commits", {
  scope: ["topic"],
  id: "nonce",
  values: ["commit_id"],
});

/** A durable consumer. */
export interface ConsumerRow {
  name: string;
  /** The offset that created it, which stands for it elsewhere. */
  number: number;
  /** The offset of its latest definition. */
  offset: number;
  subject: string;
  /** The limit on agents of the key that created it. */
  agents: readonly string[] | null;
  ack_wait_ms: number;
  max_deliveries: number;
  /** Outside the log: every message up to here has been leased, or passed over. */
  scanned: number;
}
export const consumers = new Table<ConsumerRow>("consumers", {
  scope: ["workspace"],
  id: "name",
  values: ["number", "offset", "subject", "agents", "ack_wait_ms", "max_deliveries", "scanned"],
  json: ["agents"],
});

/** A bit for each offset of a page that its owner is done with. */
export const acknowledged = new Table<{ page: number; bits: number }>("acknowledged", {
  scope: ["owner"],
  id: "page",
  values: ["bits"],
});

/** Leases that are alike, with a bit for each offset. */
export interface LeaseGroup {
  bits: number;
  deliveries: number;
  dueAt: number | null;
  queued: boolean;
}

/** Outside the log: an owner's leases on a page of offsets. */
export interface LeasedRow {
  page: number;
  /** The earliest of its leases'. */
  due_at: number | null;
  groups: LeaseGroup[];
}
export const leased = new Table<LeasedRow>("leased", {
  scope: ["owner"],
  id: "page",
  values: ["due_at", "groups"],
  json: ["groups"],
});

/** Outside the log: how far each follower has stored it. */
export const followers = new Table<{ key_id: string; offset: number }>("followers", {
  id: "key_id",
  values: ["offset"],
});

/** What is left of a hidden commit once its event is removed. */
export interface Tombstone {
  workspace: string;
  topic: string;
  id: string;
  nonce: string;
  size: number;
  parents: string[];
}

/** Below the horizon: a record that is still stored, or the tombstone in its place. */
export interface KeptRow {
  offset: number;
  /** Its batch's clock, by which it was judged. */
  accepted_at: number;
  tombstone: Tombstone | null;
}
export const kept = new Table<KeptRow>("kept", {
  id: "offset",
  values: ["accepted_at", "tombstone"],
  json: ["tombstone"],
});

/** A number under a name. */
export interface Tally {
  name: string;
  value: number;
}

/** What removed records added to `usage`, `signers` and `conductors`. */
export const counters = new Table<Tally>("counters", { id: "name", values: ["value"] });

/** Outside the log: how far each of retention's passes has come. */
export const progress = new Table<Tally>("progress", { id: "name", values: ["value"] });

/** Outside the log: `WORKSPACE BLOCK USER`, for each record or parent block that needs a block. */
export const blockUses = new Table<{ name: string }>("block_uses", {
  id: "name",
  values: [],
  appendOnly: true,
});

/** Outside the log: `WORKSPACE BLOCK`, for each block that may have lost its last use. */
export const looseBlocks = new Table<{ name: string }>("loose_blocks", {
  id: "name",
  values: [],
  appendOnly: true,
});
