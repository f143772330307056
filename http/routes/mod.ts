import type { Route } from "../route.ts";
import { BLOCK_ROUTES } from "./blocks.ts";
import { BROWSE_ROUTES } from "./browse.ts";
import { CONSOLE_ROUTES } from "./console.ts";
import { CONSUMER_ROUTES } from "./consumers.ts";
import { EVENT_ROUTES } from "./events.ts";
import { KEY_ROUTES } from "./keys.ts";
import { LOG_ROUTES } from "./log.ts";
import { OPERATION_ROUTES } from "./operations.ts";
import { PUBLIC_ROUTES } from "./public.ts";
import { SUBSCRIBE_ROUTE } from "./subscribe.ts";
import { TOPIC_ROUTES } from "./topics.ts";

/** Every route that a broker has. */
export const ROUTES: readonly Route[] = [
  ...EVENT_ROUTES,
  SUBSCRIBE_ROUTE,
  ...BROWSE_ROUTES,
  ...CONSUMER_ROUTES,
  ...TOPIC_ROUTES,
  ...BLOCK_ROUTES,
  ...KEY_ROUTES,
  ...LOG_ROUTES,
  ...PUBLIC_ROUTES,
  ...OPERATION_ROUTES,
  ...CONSOLE_ROUTES,
];
