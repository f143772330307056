import { z } from "zod";
import { replicate, signCheckpoint } from "../../actors/requests/log.ts";
import { encodeSyncMessage, syncMessageToJson } from "../../protocol/log/sync_codec.ts";
import { json, listed } from "../answers.ts";
import { guarded, type Route, T } from "../route.ts";
import { LONG_POLL_MS, wholeNumber } from "../shapes.ts";

export const LOG_ROUTES: Route[] = [
  guarded({
    method: "GET",
    path: `${T}/batches`,
    summary: "Stream the log's batches",
    needs: ["log.replicate"],
    query: z.object({ after: wholeNumber(0).default(0), live: z.literal("long-poll").optional() }),
  }, async ({ call, access, query: { after, live } }) => {
    const pages = await replicate(access, { after, waitMs: live ? LONG_POLL_MS : 0 }, call.signal);
    return listed(call, pages, { binary: encodeSyncMessage, readable: syncMessageToJson });
  }),

  guarded({
    method: "GET",
    path: `${T}/checkpoint`,
    summary: "Get the node's signed word on where the log stands",
    needs: [],
  }, async ({ access }) => json(await signCheckpoint(access))),
];
