/** Publishing envelopes, and reading them by the Durable Streams protocol. */
import { z } from "zod";
import { formatCursor } from "../../actors/reader/cursor.ts";
import { PAGE, type Page } from "../../actors/reader/page.ts";
import { EventReader } from "../../actors/requests/events.ts";
import { publishLines, publishOne } from "../../actors/requests/publish.ts";
import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { JSON_TYPE, streamed, text } from "../answers.ts";
import { guarded, open, type Route, W } from "../route.ts";
import { LONG_POLL_MS, wholeNumber } from "../shapes.ts";

const READ_QUERY = z.object({
  offset: z.string().optional(),
  subject: z.string().min(1).optional(),
  last: wholeNumber(1, PAGE.count).optional(),
  before: wholeNumber(1).optional(),
  meta: z.stringbool().optional(),
  live: z.enum(["long-poll", "sse"]).optional(),
  cursor: z.string().optional(),
}).refine(({ before, live }) => !(before && live), {
  path: ["before"],
  error: "cannot go with live",
});

export const EVENT_ROUTES: Route[] = [
  open({
    method: "POST",
    path: "/v1/events",
    summary: "Publish one envelope, or many as NDJSON",
    needs: "signature",
    body: "bytes",
  }, async (call) => {
    const { status, type, body, refusals } = call.mentions("content-type", "ndjson")
      ? await publishLines(call.broker, await call.bytes(), call.fence)
      : await publishOne(call.broker, await call.bytes(LIMITS.envelopeBytes), call.fence);
    call.refusals = refusals;
    return text(type, body, status);
  }),

  guarded({
    method: "HEAD",
    path: `${W}/events`,
    summary: "Find the end of the log",
    needs: ["event.read"],
  }, ({ call, access }) => {
    access.require("event.read", call.workspace);
    const headers = { "Stream-Next-Offset": formatCursor(access.visible, access.head) };
    return Promise.resolve(text(JSON_TYPE, null, 200, headers));
  }),

  guarded({
    method: "GET",
    path: `${W}/events`,
    summary: "Read envelopes: a page, by long-poll, or as server-sent events",
    needs: ["event.read"],
    query: READ_QUERY,
  }, async ({ call, access, query }) => {
    const reader = await EventReader.open(access, { ...query, workspace: call.workspace });
    if (query.live === "sse") {
      const cancel = new AbortController();
      const events = serverSentEvents(reader.stream(access, cancel.signal), query.cursor);
      return streamed("text/event-stream", events, cancel);
    }
    const page =
      await (query.live ? reader.wait(access, LONG_POLL_MS, call.signal) : reader.next(access));
    const headers = {
      "Stream-Next-Offset": page.cursor,
      ...page.upToDate && { "Stream-Up-To-Date": "true" },
      ...query.live && { "Stream-Cursor": cacheCursor(query.cursor) },
    };
    const timedOut = query.live && page.count === 0;
    if (timedOut) return text(JSON_TYPE, null, 204, headers);
    const paging = page.count === PAGE.count && !page.upToDate;
    return text(JSON_TYPE, page.json, 200, headers, () => paging && reader.readAhead(access));
  }),
];

async function* serverSentEvents(
  pages: AsyncIterable<Page>,
  cursor?: string,
): AsyncGenerator<string> {
  try {
    for await (const page of pages) {
      const control = JSON.stringify({
        streamNextOffset: page.cursor,
        streamCursor: cacheCursor(cursor),
        upToDate: page.upToDate || undefined,
      });
      // Canonical JSON has no line breaks, so a page is one line of data.
      const data = page.count > 0 ? `event: data\ndata: ${page.json.join("")}\n\n` : "";
      yield `${data}event: control\ndata: ${control}\n\n`;
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    yield `event: error\ndata: ${JSON.stringify(error)}\n\n`;
  }
}

/** Clients echo this. It always grows, so that no cache can answer two polls alike. */
function cacheCursor(echoed = ""): string {
  const previous = /^\d{1,15}$/.test(echoed) ? Number(echoed) : 0;
  return String(Math.max(Math.floor(Date.now() / LONG_POLL_MS), previous + 1));
}
