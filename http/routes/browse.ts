import { z } from "zod";
import { enclosed } from "../../actors/reader/pieces.ts";
import {
  listCommits,
  listPending,
  listThreads,
  listWorkspaces,
} from "../../actors/requests/browse.ts";
import { IDENTIFIER } from "../../protocol/log/bodies.ts";
import { json, JSON_TYPE, text } from "../answers.ts";
import { guarded, type Route, T, W } from "../route.ts";
import { wholeNumber } from "../shapes.ts";

const PAGING = z.object({
  after: IDENTIFIER.default(""),
  limit: wholeNumber(1, 1000).default(100),
});

const BEFORE = z.object({ before: wholeNumber(1).optional() });

export const BROWSE_ROUTES: Route[] = [
  guarded({
    method: "GET",
    path: `${T}/workspaces`,
    summary: "List workspaces",
    needs: ["event.read", "topic.list"],
    query: PAGING,
  }, async ({ access, query }) => json(await listWorkspaces(access, query))),

  guarded({
    method: "GET",
    path: `${W}/threads`,
    summary: "List threads",
    needs: ["event.read"],
    query: PAGING,
  }, async ({ call, access, query }) => json(await listThreads(access, call.workspace, query))),

  guarded(
    {
      method: "GET",
      path: `${W}/interactions`,
      summary: "List the permissions and questions that await an answer",
      needs: ["event.read"],
      query: BEFORE,
    },
    async ({ call, access, query }) =>
      text(
        JSON_TYPE,
        enclosed('{"pending":[', await listPending(access, call.workspace, query.before), "]}"),
      ),
  ),

  guarded({
    method: "GET",
    path: `${W}/topics/:topic/commits`,
    summary: "List a topic's latest commits and their parents, without their content",
    needs: ["topic.read"],
    query: BEFORE.extend({ limit: wholeNumber(1, 1000).default(100) }),
  }, async ({ call, access, query }) => {
    const address = { workspace: call.workspace, topic: call.id("topic") };
    return json(await listCommits(access, address, query));
  }),
];
