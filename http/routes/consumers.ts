import { z } from "zod";
import type { Rescheduling } from "../../actors/consumer/leases.ts";
import { PAGE } from "../../actors/reader/page.ts";
import { enclosed } from "../../actors/reader/pieces.ts";
import {
  acknowledge,
  type ConsumerAddress,
  defineConsumer,
  deleteConsumer,
  inspectConsumer,
  listConsumers,
  pull,
  reschedule,
} from "../../actors/requests/consumers.ts";
import { parseIdentifier } from "../../protocol/envelope/identifier.ts";
import { BODIES, MAX_WAIT_MS } from "../../protocol/log/bodies.ts";
import { json, JSON_TYPE, text } from "../answers.ts";
import type { Call } from "../call.ts";
import { guarded, type Route, W } from "../route.ts";
import { listOf } from "../shapes.ts";

const CONSUMER = `${W}/consumers/:name`;
const needs = ["event.consume"] as const;
const { subject, ack_wait_ms, max_deliveries } = BODIES.consumer.shape;
const NUMBERS = listOf(z.int().min(1));

const RESCHEDULINGS: Record<Rescheduling["action"], string> = {
  nak: "Have messages delivered again",
  extend: "Keep messages for another ack_wait_ms",
  retry: "Start parked messages again",
};

export const CONSUMER_ROUTES: Route[] = [
  guarded({
    method: "GET",
    path: `${W}/consumers`,
    summary: "List consumers",
    needs,
  }, async ({ call, access }) => json({ consumers: await listConsumers(access, call.workspace) })),

  guarded({
    method: "PUT",
    path: CONSUMER,
    summary: "Define a consumer",
    needs,
    body: z.strictObject({
      subject,
      ack_wait_ms: ack_wait_ms.default(30_000),
      max_deliveries: max_deliveries.default(10),
    }),
  }, async ({ call, access, body }) => {
    const address = addressOf(call);
    const created = await defineConsumer(access, address.workspace, {
      name: address.name,
      ...body,
    });
    return json(await inspectConsumer(await access.renew(), address), created ? 201 : 200);
  }),

  guarded({
    method: "GET",
    path: CONSUMER,
    summary: "Inspect a consumer",
    needs,
  }, async ({ call, access }) => json(await inspectConsumer(access, addressOf(call)))),

  guarded({
    method: "DELETE",
    path: CONSUMER,
    summary: "Delete a consumer",
    needs,
  }, ({ call, access }) => done(deleteConsumer(access, addressOf(call)))),

  guarded({
    method: "POST",
    path: `${CONSUMER}/pull`,
    summary: "Lease the next messages",
    needs,
    body: z.strictObject({
      max: z.int().min(1).max(PAGE.count).default(10),
      wait_ms: z.int().min(0).max(60_000).default(0),
    }),
  }, async ({ call, access, body: { max, wait_ms: waitMs } }) => {
    const messages = (await pull(access, addressOf(call), { max, waitMs }, call.signal))
      .map(({ offset, delivery, text }) =>
        `{"offset":${offset},"delivery":${delivery},"envelope":${text}}`
      );
    return text(JSON_TYPE, enclosed('{"messages":[', messages, "]}"));
  }),

  guarded({
    method: "POST",
    path: `${CONSUMER}/ack`,
    summary: "Acknowledge messages",
    needs,
    body: z.strictObject({ offsets: NUMBERS }),
  }, ({ call, access, body }) => done(acknowledge(access, addressOf(call), body.offsets))),

  ...(["nak", "extend", "retry"] as const).map((action) =>
    guarded(
      {
        method: "POST",
        path: `${CONSUMER}/${action}`,
        summary: RESCHEDULINGS[action],
        needs,
        body: z.strictObject({
          offsets: NUMBERS,
          deliveries: NUMBERS.optional(),
          delay_ms: z.int().min(0).max(action === "nak" ? MAX_WAIT_MS : 0).default(0),
        }),
      },
      ({ call, access, body: { offsets, deliveries, delay_ms: delayMs } }) =>
        done(reschedule(access, addressOf(call), { offsets, deliveries }, { action, delayMs })),
    )
  ),
];

function addressOf(call: Call): ConsumerAddress {
  return {
    workspace: call.workspace,
    name: parseIdentifier(call.params.name, "A consumer's name"),
  };
}

async function done(work: Promise<void>): Promise<Response> {
  await work;
  return json({});
}
