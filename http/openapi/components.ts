/** The schemas that have names. Those that the broker itself checks input with are reused. */
import { TRUST_DOMAINS } from "../../protocol/envelope/generated/tables.ts";
import { COMMON_SCHEMA, ENVELOPE_SCHEMA } from "../../protocol/envelope/protocol_schemas.ts";
import { REFUSAL_STATUS } from "../../protocol/errors.ts";
import { STATEMENT_SCHEMAS } from "../../protocol/keys/schemas.ts";
import {
  BASE64URL,
  COUNT,
  either,
  FLAG,
  list,
  map,
  nullable,
  object,
  ref,
  type Schema,
  TEXT,
  word,
} from "./schema.ts";

export const NAME = ref("identifier");
export const TIME = ref("time");
export const KEY_ID = ref("key_id");
export const ID = ref("id");
export const DOMAIN = word(...TRUST_DOMAINS);

const PROBLEM = {
  status: COUNT,
  code: word(...Object.keys(REFUSAL_STATUS)),
  detail: TEXT,
  "missing?": list(ID),
  "leader?": TEXT,
  "offset?": COUNT,
  "id?": TEXT,
};

/** A schema file as a component: its references then lead to other components. */
function adopted<T>(schema: unknown): T {
  return JSON.parse(JSON.stringify(schema), (name, value) => {
    if (name === "$id" || name === "$schema") return undefined;
    return name === "$ref" ? ref(value.split("/").at(-1)).$ref : value;
  });
}

const line = (type: string, members: Record<string, Schema>) =>
  object({ type: word(type), ...members });

export const SCHEMAS: Record<string, Schema> = {
  ...adopted<Record<string, Schema>>(COMMON_SCHEMA.$defs),
  id: { description: "Of a topic, commit or block.", type: "string", pattern: "^[\\w-]{43}A$" },
  Envelope: adopted(ENVELOPE_SCHEMA),
  Delegation: STATEMENT_SCHEMAS.delegation,
  Revocation: STATEMENT_SCHEMAS.revocation,
  Root: STATEMENT_SCHEMAS.root,
  Epoch: STATEMENT_SCHEMAS.epoch,
  Problem: object(PROBLEM),
  Receipt: object({ event_id: NAME, "offset?": COUNT, "duplicate?": FLAG }),
  EnvelopeItem: object({
    offset: COUNT,
    accepted_at: TIME,
    subject: TEXT,
    envelope: ref("Envelope"),
  }),
  KeyDirectory: object({
    roots: list(either(
      ref("Root"),
      object({ kind: word("root"), tenant_id: NAME, trust_domain: DOMAIN, public_key: BASE64URL }),
    )),
    delegations: list(ref("Delegation")),
    revocations: list(ref("Revocation")),
    nodes: list(object({ key_id: KEY_ID, public_key: BASE64URL })),
    usage: map(object({ offset: COUNT, bytes: COUNT, revoked_offset: nullable(COUNT) })),
  }),
  Consumer: object({
    name: NAME,
    subject: TEXT,
    ack_wait_ms: COUNT,
    max_deliveries: COUNT,
    waiting: COUNT,
    in_flight: COUNT,
    parked: list(object({ offset: COUNT, deliveries: COUNT })),
  }),
  TopicEvent: object({
    commit_id: ID,
    offset: COUNT,
    publisher: ID,
    seq: { description: "Decimal, since it can pass 2^53.", type: "string", pattern: "^\\d+$" },
    file_ids: list(ID),
    event: BASE64URL,
  }),
  TopicRefresh: object({
    kind: word("topic_refresh"),
    tenant_id: NAME,
    workspace_id: NAME,
    topic: ID,
    heads: list(ID),
    signature: ref("signature"),
  }),
  Block: object({ id: ID, children: list(ID), block: BASE64URL }),
  SyncMessage: object({
    batch_id: TEXT,
    source_node_id: TEXT,
    sequence_start: COUNT,
    sequence_end: COUNT,
    event_count: COUNT,
    events_hash: TEXT,
    created_at_ms: COUNT,
    previous_batch_hash: nullable(TEXT),
    events: list(list({ type: "integer", minimum: 0, maximum: 255 })),
  }),
  Checkpoint: object({
    kind: word("checkpoint"),
    tenant_id: NAME,
    offset: COUNT,
    events_hash: TEXT,
    epoch: COUNT,
    created_at: TIME,
    signer_key_id: KEY_ID,
    signature: ref("signature"),
  }),
  LogStatus: object({
    tenant_id: NAME,
    role: word("leader", "follower"),
    epoch: COUNT,
    offset: COUNT,
    events_hash: nullable(TEXT),
    visible: COUNT,
    horizon: COUNT,
    node_key_id: KEY_ID,
    leader: nullable(TEXT),
    lag: nullable(COUNT),
    min_followers: COUNT,
    followers: list(object({ key_id: KEY_ID, offset: COUNT })),
    fault: nullable(ref("Problem")),
    retention: nullable(object({ ms: COUNT, held_by: nullable(TEXT) })),
  }),
  SubscriptionLine: either(
    line("envelopes", {
      id: TEXT,
      items: list(ref("EnvelopeItem")),
      offset: TEXT,
      up_to_date: FLAG,
    }),
    line("core", { id: TEXT, subject: TEXT, envelope: ref("Envelope") }),
    line("topic_events", { id: TEXT, events: list(BASE64URL) }),
    line("synced", { id: TEXT, heads: list(ID) }),
    line("heartbeat", {}),
    line("error", PROBLEM),
  ),
  Registry: object({
    version: TEXT,
    subject_classes: map(TEXT),
    streams: list({ type: "object" }),
    events: list(object({
      type: TEXT,
      schema: TEXT,
      subject_class: TEXT,
      durability: TEXT,
      trust_domains: list(DOMAIN),
      capabilities: list(TEXT),
    })),
  }),
};
