import { z } from "zod";
import { submitEpoch } from "../../actors/follower/promotion.ts";
import {
  currentCheckpoint,
  exportAfter,
  listAllTenants,
  replicate,
} from "../../actors/requests/log.ts";
import { describeLog } from "../../actors/requests/status.ts";
import { ALL_TENANTS } from "../../protocol/keys/token.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { HEAD_HEADER, VISIBLE_HEADER } from "../../protocol/log/status.ts";
import { encodeSyncMessage } from "../../protocol/log/sync_codec.ts";
import type { SyncMessage } from "../../protocol/log/sync_message.ts";
import { BINARY_TYPE, json, listed, recorded, streamed } from "../answers.ts";
import { guarded, open, type Route, T } from "../route.ts";
import { LONG_POLL_MS, wholeNumber } from "../shapes.ts";

const AFTER = wholeNumber(0).default(0);

/** The text of `syncMessageToJson`, whose arrays of numbers would take eight times a batch's size. */
function batchAsJson(batch: SyncMessage): string {
  const fields = JSON.stringify({ ...batch, events: undefined }).slice(0, -1);
  return `${fields},"events":[${batch.events.map((event) => `[${event.join()}]`)}]}`;
}

export const LOG_ROUTES: Route[] = [
  guarded({
    method: "GET",
    path: `${T}/batches`,
    summary: "Stream the log's batches",
    needs: ["log.replicate"],
    query: z.object({
      after: AFTER,
      hash: z.string().optional(),
      visible: wholeNumber(0).optional(),
      probe: z.stringbool().optional(),
      live: z.literal("long-poll").optional(),
    }),
  }, async ({ call, access, query }) => {
    const asked = { ...query, epoch: call.seenEpoch, waitMs: query.live ? LONG_POLL_MS : 0 };
    const { end, visible, pages } = await replicate(access, asked, call.signal);
    const answer = listed(call, pages, {
      binary: (batch) => [encodeSyncMessage(batch)],
      readable: batchAsJson,
    });
    answer.headers.set(HEAD_HEADER, String(end));
    if (visible < Infinity) answer.headers.set(VISIBLE_HEADER, String(visible));
    return answer;
  }),

  guarded({
    method: "GET",
    path: `${T}/export`,
    summary: "Stream an export file: the whole log, or what follows an offset",
    needs: ["log.replicate"],
    query: z.object({ after: AFTER }),
  }, async ({ access, query }) => streamed(BINARY_TYPE, await exportAfter(access, query.after))),

  guarded({
    method: "GET",
    path: `${T}/snapshot`,
    summary: "Stream an export file of what retention has left below the horizon",
    needs: ["log.replicate"],
  }, async ({ access }) => streamed(BINARY_TYPE, await exportAfter(access, "snapshot"))),

  guarded({
    method: "GET",
    path: `${T}/checkpoint`,
    summary: "Get the node's signed word on where the log stands",
    needs: [],
  }, async ({ access }) => json(await currentCheckpoint(access))),

  guarded({
    method: "GET",
    path: `${T}/status`,
    summary: "Get this broker's role, epoch, offset, lag, followers and horizon",
    needs: [],
  }, async ({ access }) => json(await describeLog(access.broker, access.tenant))),

  open({
    method: "POST",
    path: `${T}/epochs`,
    summary: "Promote this broker with a signed epoch, or tell it that another was promoted",
    needs: "signature",
    body: "bytes",
  }, async (call) => {
    const body = await call.bytes(LIMITS.statementBytes);
    return recorded(await submitEpoch(call.broker, call.tenant, body));
  }),

  {
    method: "GET",
    path: "/v1/tenants",
    summary: "List the tenants, for the operator",
    needs: ["log.replicate"],
    async handle(call) {
      await call.authenticate(ALL_TENANTS);
      return json({ tenants: await listAllTenants(call.broker, call.caller!) });
    },
  },
];
