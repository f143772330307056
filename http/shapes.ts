/** Shapes that several routes share. */
import { z } from "zod";
import { LIMITS } from "../protocol/limits.ts";
import { isId } from "../protocol/topic/id.ts";

/** How long a long-poll waits: under the 30 s at which many proxies give up. */
export const LONG_POLL_MS = 20_000;

export const ID = z.string().refine(isId, "must be an id of 44 characters, ending in A");

/** A list whose length is checked before its items are. */
export function listOf<Item extends z.ZodType>(item: Item, most: number = LIMITS.requestItems) {
  return z.array(z.unknown()).max(most).pipe(z.array(item));
}

/** A whole number in a query string. */
export function wholeNumber(least: number, most: number = Number.MAX_SAFE_INTEGER) {
  return z.string().regex(/^\d+$/, "must be a whole number").transform(Number).pipe(
    z.int().min(least).max(most),
  );
}
