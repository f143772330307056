/** What the route table does not say: each route's answers, and the bodies that it takes as bytes. */
import { BINARY_TYPE, JSON_TYPE, NDJSON_TYPE } from "../answers.ts";
import { T, W } from "../route.ts";
import { DOMAIN, ID, KEY_ID, NAME, TIME } from "./components.ts";
import {
  COUNT,
  either,
  FLAG,
  list,
  nullable,
  object,
  ref,
  type Schema,
  TEXT,
  word,
} from "./schema.ts";

/** Schemas by media type. That of NDJSON describes one line. */
export type Content = Record<string, Schema>;

/** One way in which a route succeeds. */
export interface Answer {
  description: string;
  content?: Content;
  headers?: Record<string, string>;
}

const TOPIC = `${W}/topics/:topic`;
const CONSUMER = `${W}/consumers/:name`;
const BYTES: Content = { [BINARY_TYPE]: {} };
const CURSOR = { "Stream-Next-Offset": "The `offset` for the next request." };

const json = (schema: Schema): Content => ({ [JSON_TYPE]: schema });
const ok = (members: Record<string, Schema>) => okWith(json(object(members)));
const okWith = (content: Content) => ({ 200: { description: "Success.", content } });
const named = (name: string) => okWith(json(ref(name)));
const listed = (name: string) => okWith({ [NDJSON_TYPE]: ref(name), ...BYTES });
const created = (content: Content) => ({
  200: { description: "It was there already.", content },
  201: { description: "It is stored.", content },
});
const RECORDED = created(json(object({ offset: COUNT })));

/** By method and path, for each route whose `body` is `"bytes"` and is not plain binary. */
export const BODIES: Record<string, Content> = {
  "POST /v1/events": { ...json(ref("Envelope")), [NDJSON_TYPE]: ref("Envelope") },
  [`POST ${T}/delegations`]: json(ref("Delegation")),
  [`POST ${T}/revocations`]: json(ref("Revocation")),
  [`POST ${T}/roots`]: json(ref("Root")),
  [`POST ${T}/epochs`]: json(ref("Epoch")),
  [`POST ${TOPIC}/refresh`]: json(ref("TopicRefresh")),
};

/** By method and path, and then by status. */
export const ANSWERS: Record<string, Record<number, Answer>> = {
  "POST /v1/events": {
    ...created(json(ref("Receipt"))),
    200: {
      description: "A repeat's first receipt; or for NDJSON, a line for each envelope, in order.",
      content: { ...json(ref("Receipt")), [NDJSON_TYPE]: either(ref("Receipt"), ref("Problem")) },
    },
    202: { description: "A `core` event: relayed, and not stored.", content: json(ref("Receipt")) },
  },
  [`HEAD ${W}/events`]: { 200: { description: "The end of the log.", headers: CURSOR } },
  [`GET ${W}/events`]: {
    200: {
      description:
        "A page; with `live=sse`, server-sent events. `Stream-Up-To-Date` marks the last.",
      headers: CURSOR,
      content: {
        ...json(either(list(ref("Envelope")), list(ref("EnvelopeItem")))),
        "text/event-stream": TEXT,
      },
    },
    204: { description: "A long-poll ended with no match.", headers: CURSOR },
  },
  [`POST ${T}/subscribe`]: okWith({ [NDJSON_TYPE]: ref("SubscriptionLine") }),

  [`GET ${T}/workspaces`]: ok({ workspaces: list(NAME), next: nullable(NAME) }),
  [`GET ${W}/threads`]: ok({
    threads: list(object({ thread_id: NAME, offset: COUNT })),
    next: nullable(NAME),
  }),
  [`GET ${W}/interactions`]: ok({ pending: list(ref("EnvelopeItem")) }),

  [`GET ${W}/consumers`]: ok({ consumers: list(ref("Consumer")) }),
  [`PUT ${CONSUMER}`]: created(json(ref("Consumer"))),
  [`GET ${CONSUMER}`]: named("Consumer"),
  [`DELETE ${CONSUMER}`]: ok({}),
  [`POST ${CONSUMER}/pull`]: ok({
    messages: list(object({ offset: COUNT, delivery: COUNT, envelope: ref("Envelope") })),
  }),
  [`POST ${CONSUMER}/ack`]: ok({}),
  [`POST ${CONSUMER}/nak`]: ok({}),
  [`POST ${CONSUMER}/extend`]: ok({}),
  [`POST ${CONSUMER}/retry`]: ok({}),

  [`POST ${TOPIC}/events`]: ok({
    results: list(object({ commit_id: ID, offset: COUNT, duplicate: FLAG })),
    heads: list(ID),
  }),
  [`GET ${W}/topics`]: ok({
    topics: list(object({ topic: ID, commits: COUNT, bytes: COUNT })),
    next: nullable(ID),
  }),
  [`GET ${TOPIC}`]: ok({ heads: list(ID), commits: COUNT, "refresh?": ref("TopicRefresh") }),
  [`POST ${TOPIC}/sync`]: listed("TopicEvent"),
  [`GET ${TOPIC}/commits`]: ok({
    commits: list(object({
      commit_id: ID,
      position: COUNT,
      parents: list(COUNT),
      offset: COUNT,
      publisher: ID,
      bytes: COUNT,
      state: word("head", "ancestor", "hidden", "certificate"),
    })),
    next: nullable(COUNT),
  }),
  [`GET ${TOPIC}/commits/:commit`]: listed("TopicEvent"),
  [`POST ${TOPIC}/refresh`]: RECORDED,
  [`POST ${W}/blocks`]: ok({ ids: list(ID) }),
  [`POST ${W}/blocks/exist`]: ok({ found: list(ID), missing: list(ID) }),
  [`POST ${W}/blocks/get`]: listed("Block"),

  [`POST ${T}/delegations`]: RECORDED,
  [`POST ${T}/revocations`]: RECORDED,
  [`POST ${T}/roots`]: RECORDED,
  [`GET ${T}/keys`]: named("KeyDirectory"),
  [`GET ${T}/keys/:key_id`]: named("KeyDirectory"),
  [`GET ${T}/me`]: ok({
    key_id: KEY_ID,
    trust_domain: DOMAIN,
    expires_at: nullable(TIME),
    capabilities: nullable(list(TEXT)),
    workspaces: nullable(list(NAME)),
    subjects: nullable(list(TEXT)),
    sequence: nullable(COUNT),
  }),

  [`GET ${T}/batches`]: listed("SyncMessage"),
  [`GET ${T}/checkpoint`]: named("Checkpoint"),
  [`GET ${T}/status`]: named("LogStatus"),
  [`GET ${T}/export`]: okWith(BYTES),
  [`GET ${T}/snapshot`]: okWith(BYTES),
  [`POST ${T}/epochs`]: RECORDED,
  "GET /v1/tenants": ok({ tenants: list(NAME) }),

  "GET /v1/registry": named("Registry"),
  "GET /v1/schemas/:path+": okWith({ "application/schema+json": { type: "object" } }),
  "GET /healthz": ok({ status: word("ok") }),
  "GET /readyz": ok({ status: word("ready") }),
  "GET /console": okWith({ "text/html": TEXT }),
  "GET /console/:file": okWith({
    "text/javascript": TEXT,
    "text/css": TEXT,
    "image/svg+xml": TEXT,
  }),
  "GET /openapi.json": okWith(json({ type: "object" })),
};
