/** Many subjects and topics on one live stream. Items are the stream's lines, already as JSON. */
import { Refusal } from "../../protocol/errors.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import type { TopicRow } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import { INTEREST } from "../feed.ts";
import { follow, type Subscription } from "../reader/live.ts";
import { readSpans, type StoredEvent, type TopicSyncReq } from "../topic/sync.ts";
import { type EventQuery, EventReader } from "./events.ts";
import { describe, headsOf, syncTopic, type TopicAddress } from "./topics.ts";

/** What to follow. An `id` defaults to the subscription's place in the request. */
export interface SubscribeRequest {
  subjects: (EventQuery & { id?: string })[];
  topics: (TopicAddress & TopicSyncReq & { id?: string })[];
}

/** @throws {Refusal} With its `id`, if any one subscription is refused. */
export async function subscribe(
  access: Access,
  request: SubscribeRequest,
  signal: AbortSignal,
): Promise<AsyncIterable<string[]>> {
  const subscriptions: Subscription<string>[] = [];
  for (const wanted of [...request.subjects, ...request.topics]) {
    const id = wanted.id ?? String(subscriptions.length);
    try {
      subscriptions.push(
        await ("topic" in wanted ? toTopic(access, id, wanted) : toSubject(access, id, wanted)),
      );
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      throw new Refusal(error.code, error.message, { ...error.facts, id });
    }
  }
  return follow(access, subscriptions, signal);
}

async function toSubject(
  access: Access,
  id: string,
  query: EventQuery,
): Promise<Subscription<string>> {
  const reader = await EventReader.open(access, { ...query, meta: true });
  return {
    interests: [...reader.interests, INTEREST.core(query.workspace)],
    async advance(access) {
      const { items, more } = await reader.advance(access);
      const lines = items.map(({ json, cursor, upToDate }) =>
        line(
          { type: "envelopes", id, offset: cursor, up_to_date: upToDate },
          "items",
          json.join(""),
        )
      );
      return { items: lines, more };
    },
    relay(event) {
      if (event.workspace !== query.workspace || !reader.filter.accepts(event)) return undefined;
      return line({ type: "core", id, subject: event.subject }, "envelope", event.text);
    },
  };
}

/** An object as JSON, with one more member that is JSON already. */
function line(fields: object, name: string, json: string): string {
  return `${JSON.stringify(fields).slice(0, -1)},"${name}":${json}}`;
}

/** A sync, and from then on each run of positions that the topic grows by. */
async function toTopic(
  access: Access,
  id: string,
  wanted: TopicAddress & TopicSyncReq,
): Promise<Subscription<string>> {
  const sync = await syncTopic(access, wanted, wanted);
  let topic: TopicRow | undefined = sync.topic;
  let pages: AsyncIterator<StoredEvent[]> | undefined = sync.events();
  return {
    interests: [INTEREST.topic(wanted.workspace, wanted.topic)],
    async advance(access) {
      if (!pages) {
        const sent = topic?.length ?? 0;
        topic = await describe(access, wanted);
        if (!topic || topic.length === sent) return { items: [], more: false };
        pages = readSpans(
          access.view,
          wanted.workspace,
          topic,
          [[sent + 1, topic.length]],
          () => true,
        );
      }
      const { value: events, done } = await pages.next();
      if (done) pages = undefined;
      const fields = done
        ? { type: "synced", id, heads: headsOf(topic) }
        : { type: "topic_events", id, events: events.map(({ bytes }) => base64url(bytes)) };
      return { items: [JSON.stringify(fields)], more: true };
    },
  };
}
