import { z } from "zod";
import { PAGE } from "../../actors/reader/page.ts";
import { subscribe } from "../../actors/requests/subscribe.ts";
import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { IDENTIFIER } from "../../protocol/log/bodies.ts";
import { NDJSON_TYPE, streamed } from "../answers.ts";
import { guarded, type Route, T } from "../route.ts";
import { ID, listOf } from "../shapes.ts";

const COMMON = { id: z.string().max(128).optional(), workspace: IDENTIFIER };

const SUBJECT = z.strictObject({
  ...COMMON,
  subject: z.string().optional(),
  offset: z.union([z.string(), z.int().transform(String)]).optional(),
  last: z.int().min(1).max(PAGE.count).optional(),
});

const TOPIC = z.strictObject({
  ...COMMON,
  topic: ID,
  known_heads: listOf(ID, LIMITS.knownHeads).default([]),
});

export const SUBSCRIBE_ROUTE: Route = guarded({
  method: "POST",
  path: `${T}/subscribe`,
  summary: "Follow many subjects and topics on one stream",
  needs: ["event.read", "topic.read"],
  body: z.strictObject({
    subjects: listOf(SUBJECT, LIMITS.subscriptions).default([]),
    topics: listOf(TOPIC, LIMITS.subscriptions).default([]),
  }),
}, async ({ access, body }) => {
  access.require(["event.read", "topic.read"]);
  const count = body.subjects.length + body.topics.length;
  if (count === 0 || count > LIMITS.subscriptions) {
    const detail = `List between 1 and ${LIMITS.subscriptions} subjects and topics.`;
    throw new Refusal(count === 0 ? "bad_request" : "too_large", detail);
  }
  const cancel = new AbortController();
  return streamed(NDJSON_TYPE, asLines(await subscribe(access, body, cancel.signal)), cancel);
});

async function* asLines(stream: AsyncIterable<string[]>): AsyncGenerator<string> {
  try {
    for await (const lines of stream) yield `${lines.join("\n") || '{"type":"heartbeat"}'}\n`;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    yield `${JSON.stringify({ type: "error", ...error.toJSON() })}\n`;
  }
}
