/** Signed envelopes, and the requests that publish them. */
import { v7 as timeOrderedId } from "uuid";
import { AGENTS, type Key, TENANT } from "./keys.ts";
import { type Answer, request, sendAll } from "./wire.ts";

export const WORKSPACE = "main";
export const PREFIX = `ol.v1.tenant.${TENANT}.workspace.${WORKSPACE}`;

/** What the envelopes are like. By default: 1 KB of English, from 50 keys over 1,000 threads. */
export interface Mix {
  bytes?: number;
  words?: string;
  keys?: Key[];
  id?: () => string;
  thread?: (index: number) => string;
}

/** What an envelope weighs with no text. */
const FRAME_BYTES = 520;
const ENGLISH = 'The agent read the "release" notes, ran the tests again, and found no fault.\n';

export function* envelopes(count: number, mix: Mix = {}): Generator<string> {
  const { bytes = 1024, words = ENGLISH, keys = AGENTS, id = timeOrderedId } = mix;
  const { thread = (index: number) => `thread-${index * 7919 % 1000}` } = mix;
  const perCharacter = new TextEncoder().encode(JSON.stringify(words)).length / words.length;
  const text = "".padEnd(Math.max(1, (bytes - FRAME_BYTES) / perCharacter), words).toWellFormed();
  for (let index = 0; index < count; index++) {
    const eventId = id();
    yield keys[index % keys.length].sign({
      protocol_version: "1.3",
      event_id: eventId,
      event_type: "chat.message",
      trust_domain: "tenant",
      workspace_id: WORKSPACE,
      thread_id: thread(index),
      occurred_at: new Date().toISOString(),
      sequence: Math.floor(index / keys.length),
      correlation_id: eventId,
      payload: { role: "human", text },
    });
  }
}

export function asSingle(envelope: string): Uint8Array {
  return request("POST", "/v1/events", { "content-type": "application/json" }, envelope);
}

export function* asNdjson(all: Iterable<string>, lines = 1000): Generator<Uint8Array> {
  const rest = Iterator.from(all);
  for (let part; (part = Array.from({ length: lines }, () => rest.next().value)).at(0);) {
    const body = `${part.filter(Boolean).join("\n")}\n`;
    yield request("POST", "/v1/events", { "content-type": "application/x-ndjson" }, body);
  }
}

/** Publishes, and returns the seconds that it took. It throws unless every envelope was new. */
export function publish(
  url: string,
  requests: Iterable<Uint8Array>,
  connections = 4,
): Promise<number> {
  return sendAll(url, requests, connections, requireStored);
}

export function requireStored({ body }: Answer): void {
  const text = body.toString("latin1");
  if (/"code"|"duplicate":true/.test(text)) throw new Error(`Not stored: ${text.slice(0, 400)}`);
}
