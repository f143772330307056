import { z } from "zod";
import {
  describeTopic,
  listTopics,
  publishTopicEvents,
  readCommit,
  refreshTopic,
  syncTopic,
  type TopicAddress,
} from "../../actors/requests/topics.ts";
import type { StoredEvent } from "../../actors/topic/sync.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { decodeEvent } from "../../protocol/topic/event.ts";
import { idText } from "../../protocol/topic/id.ts";
import { type Forms, json, listed, recorded } from "../answers.ts";
import type { Call } from "../call.ts";
import { guarded, type Route, W } from "../route.ts";
import { ID, listOf, wholeNumber } from "../shapes.ts";

const TOPIC = `${W}/topics/:topic`;
const HEADS = listOf(ID, LIMITS.knownHeads).default([]);

const EVENT_FORMS: Forms<StoredEvent> = {
  binary: ({ bytes }) => [bytes],
  readable({ id, offset, bytes }) {
    const { publisher, seq, fileIds } = decodeEvent(bytes);
    return JSON.stringify({
      commit_id: id,
      offset,
      publisher: idText(publisher),
      seq: String(seq),
      file_ids: fileIds.map(idText),
      event: base64url(bytes),
    });
  },
};

export const TOPIC_ROUTES: Route[] = [
  guarded(
    {
      method: "POST",
      path: `${TOPIC}/events`,
      summary: "Publish topic events: all of them, or none",
      needs: ["topic.write"],
      body: "bytes",
    },
    async ({ call, access, body }) => json(await publishTopicEvents(access, addressOf(call), body)),
  ),

  guarded({
    method: "GET",
    path: `${W}/topics`,
    summary: "List topics",
    needs: ["topic.list"],
    query: z.object({ after: ID.default(""), limit: wholeNumber(1, 1000).default(100) }),
  }, async ({ call, access, query }) => json(await listTopics(access, call.workspace, query))),

  guarded({
    method: "GET",
    path: TOPIC,
    summary: "Get a topic's heads",
    needs: ["topic.read"],
  }, async ({ call, access }) => json(await describeTopic(access, addressOf(call)))),

  guarded({
    method: "POST",
    path: `${TOPIC}/sync`,
    summary: "Stream the events that the caller lacks, parents first",
    needs: ["topic.read"],
    body: z.strictObject({ known_heads: HEADS, target_heads: HEADS }),
  }, async ({ call, access, body }) => {
    const sync = await syncTopic(access, addressOf(call), body);
    return listed(call, access.guard(sync.events()), EVENT_FORMS);
  }),

  guarded({
    method: "GET",
    path: `${TOPIC}/commits/:commit`,
    summary: "Get one commit's event",
    needs: ["topic.read"],
  }, async ({ call, access }) => {
    const event = await readCommit(access, addressOf(call), call.id("commit"));
    return listed(call, [[event]], EVENT_FORMS);
  }),

  guarded({
    method: "POST",
    path: `${TOPIC}/refresh`,
    summary: "Hide the history before some heads",
    needs: ["topic.refresh"],
    body: "bytes",
  }, async ({ call, access, body }) => recorded(await refreshTopic(access, addressOf(call), body))),
];

function addressOf(call: Call): TopicAddress {
  return { workspace: call.workspace, topic: call.id("topic") };
}
