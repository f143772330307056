/** Gathers events into the entries of a conversation: a request, with whatever answered it. */
import type { EnvelopeItem } from "../../client/subscriptions.ts";

/** It has no `request` if that lies before what has been loaded. */
export interface Entry {
  request?: EnvelopeItem;
  replies: EnvelopeItem[];
  first: EnvelopeItem;
}

/** For each type that is half of a pair: the type of its request, and the field that they share. */
const PAIRS = new Map(
  [
    ["tool.call", "tool.result", "call_id"],
    ["command.requested", "command.result", "command_id"],
    ["permission.requested", "permission.resolved", "interaction_id"],
    ["question.requested", "question.resolved", "interaction_id"],
  ].flatMap(([request, reply, id]) => [[request, { request, id }], [reply, { request, id }]]),
);

/** A filtered feed asks for the keys of its whole window at each new event. */
const keys = new WeakMap<EnvelopeItem, string>();

/** The type that an event's entry starts with. */
export function requestType({ envelope }: EnvelopeItem): string {
  return PAIRS.get(envelope.event_type)?.request ?? envelope.event_type;
}

/** Whether this is the type of a request that a person answers. */
export function isInteraction(type: string): boolean {
  return type === "permission.requested" || type === "question.requested";
}

/** Equal for a request and its replies. It includes their thread or conductor, as ids may repeat. */
export function entryKey(item: EnvelopeItem): string {
  const { envelope, subject, offset } = item;
  const pair = PAIRS.get(envelope.event_type);
  if (!pair) return String(offset);
  if (!keys.has(item)) {
    keys.set(
      item,
      JSON.stringify([pair.request, subject.split(".", 8), envelope.payload[pair.id]]),
    );
  }
  return keys.get(item)!;
}

export function entriesOf(items: readonly EnvelopeItem[]): Entry[] {
  const entries: Entry[] = [];
  const latest = new Map<string, Entry>();
  for (const item of items) {
    const isRequest = requestType(item) === item.envelope.event_type;
    const key = entryKey(item);
    const open = isRequest ? undefined : latest.get(key);
    const entry = open ?? { first: item, request: isRequest ? item : undefined, replies: [] };
    if (!isRequest) entry.replies.push(item);
    if (!open) entries.push(entry);
    // Of two interactions under one id, the broker lets an answer resolve the first.
    if (!latest.has(key) || !isInteraction(item.envelope.event_type)) latest.set(key, entry);
  }
  return entries;
}
