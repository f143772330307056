/** Live streams. A reader is a cursor: it catches up and stays live by one and the same loop. */
import type { Access } from "../access.ts";
import { takeTurn } from "../core/turns.ts";
import type { CoreEvent, News } from "../feed.ts";

/** A stream says something at least this often, so that both ends can tell a dead connection. */
const HEARTBEAT_MS = 15_000;

/** One thing that a stream follows. */
export interface Subscription<Item> {
  readonly interests: readonly string[];
  /** The next items, if there are any, and whether more are known to be waiting. */
  advance(access: Access): Promise<{ items: Item[]; more: boolean }>;
  /** The item for a `core` event, if it is wanted. */
  relay?(event: CoreEvent): Item | undefined;
}

/**
 * Follows subscriptions until the signal, giving each a turn. An empty list stands for a heartbeat.
 *
 * @throws {Refusal} As soon as the caller's authority ends, or the broker stops.
 */
export async function* follow<Item>(
  access: Access,
  subscriptions: readonly Subscription<Item>[],
  signal: AbortSignal,
): AsyncGenerator<Item[]> {
  const byInterest = new Map<string, Subscription<Item>[]>();
  for (const subscription of subscriptions) {
    for (const interest of subscription.interests) {
      byInterest.getOrInsert(interest, []).push(subscription);
    }
  }
  using watch = access.watch([...byInterest.keys()]);
  const due = new Set(subscriptions);
  let news: News = { interests: new Set(), relayed: [] };
  let spokeAt = performance.now();

  while (!signal.aborted) {
    access = await access.renew();
    for (const interest of news.interests) {
      for (const subscription of byInterest.get(interest) ?? []) due.add(subscription);
    }
    let items: Item[] = news.relayed.flatMap((event) =>
      subscriptions.flatMap((one) => one.relay?.(event) ?? [])
    );
    // After anything is sent the reader may dawdle, so authority is checked again before the next.
    for (const subscription of due) {
      if (items.length > 0) break;
      due.delete(subscription);
      const step = await subscription.advance(access);
      items = step.items;
      if (step.more) due.add(subscription);
      if (step.more) break;
    }
    if (items.length > 0 || performance.now() - spokeAt >= HEARTBEAT_MS) {
      yield items;
      spokeAt = performance.now();
    }
    const quiet = Math.min(spokeAt + HEARTBEAT_MS - performance.now(), access.remainingMs);
    news = await watch.next(due.size > 0 ? 0 : Math.ceil(quiet), signal);
    await takeTurn(access.tenant);
  }
}
