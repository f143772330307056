/** Signed envelopes, and the requests that publish them. */
import { v7 as timeOrderedId } from "uuid";
import { AGENTS, type Key, TENANT } from "./keys.ts";
import { steadyRate } from "./run.ts";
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

/** Bodies of NDJSON, with so many lines each. */
export function* inBodies(all: Iterable<string>, lines: number): Generator<string> {
  let part: string[] = [];
  for (const envelope of all) {
    if (part.push(`${envelope}\n`) < lines) continue;
    yield part.join("");
    part = [];
  }
  if (part.length > 0) yield part.join("");
}

export function asNdjson(all: Iterable<string>, lines = 1000): Iterable<Uint8Array> {
  const headers = { "content-type": "application/x-ndjson" };
  return inBodies(all, lines).map((body) => request("POST", "/v1/events", headers, body));
}

/** Envelopes a second, as NDJSON over four connections, once the server is warm. */
export async function publishRate(
  url: string,
  all: Iterable<string>,
  lines = 1000,
): Promise<number> {
  return lines * await steadyRate([...asNdjson(all, lines)], (part) => publish(url, part));
}

/** Publishes, and returns the seconds that it took. It throws unless every envelope was new. */
export function publish(
  url: string,
  requests: Iterable<Uint8Array>,
  connections = 4,
): Promise<number> {
  return sendAll(url, requests, connections, requireStored);
}

export function requireStored({ body }: { body: Answer["body"] | string }): void {
  const text = body.toString();
  if (/"code"|"duplicate":true/.test(text)) throw new Error(`Not stored: ${text.slice(0, 400)}`);
}
