import { type Envelope, hasType, type PayloadOf } from "../../protocol/envelope/envelope.ts";
import { matches, parsePattern } from "../../protocol/envelope/pattern.ts";
import { abortable } from "../backoff.ts";
import type { Client } from "../client.ts";
import type { Fields } from "./draft.ts";
import type { ReadOptions } from "./reader.ts";
import type { Received } from "./verifier.ts";

const DEFAULT_TIMEOUT_MS = 5 * 60_000;
/** No timer runs longer. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Options for an envelope that awaits a reply. */
export interface AwaitOptions extends Pick<ReadOptions, "verify"> {
  /** Sets the request's `expires_at`: five minutes ahead by default. */
  timeoutMs?: number;
  /** More fields for the request, such as `thread_id`. */
  fields?: Fields;
  /** Gives up waiting, and rejects with the signal's reason. The request stays in the log. */
  signal?: AbortSignal;
}

/** A published request, and two ways to look for its reply. */
export interface Pending<Reply extends string> {
  request: Envelope;
  offset?: number;
  /** Waits until the request expires. */
  wait(): Promise<Envelope<Reply> | undefined>;
  /** Looks through what the log holds now. */
  look(signal: AbortSignal): Promise<Envelope<Reply> | undefined>;
}

/**
 * Publishes a request. Its reply is the first envelope after it that has the reply's type, the
 * request's own subject tokens (its thread, or its conductor and command) and a payload that `fits`.
 */
export async function request<Type extends string, Reply extends string>(
  client: Client,
  { type, payload }: { type: Type; payload: PayloadOf<Type> },
  reply: { type: Reply; fits(payload: PayloadOf<Reply>): boolean },
  { timeoutMs = DEFAULT_TIMEOUT_MS, fields, verify, signal }: AwaitOptions,
): Promise<Pending<Reply>> {
  const expires_at = new Date(fields?.expires_at ?? Date.now() + timeoutMs);
  const timeLeft = () => Math.max(0, expires_at.getTime() - Date.now());
  if (!(timeoutMs > 0 && timeLeft() <= MAX_TIMEOUT_MS)) {
    throw new RangeError("A request must expire between 1 ms and 24 days from now.");
  }
  signal?.throwIfAborted();
  const published = client.publish(type, payload, { ...fields, expires_at });
  const { envelope, offset } = await abortable(published, signal);
  const catalog = await client.catalog();
  const { params } = catalog.parseSubject(catalog.subjectOf(envelope));
  const { command_id } = envelope.payload as { command_id?: string };
  const subject = catalog.patternFor(reply.type, { command_id, ...params });
  const query = { workspace: envelope.workspace_id, subject, offset, verify };
  const until = (limit: AbortSignal) => signal ? AbortSignal.any([signal, limit]) : limit;

  async function first(items: AsyncIterable<Received>): Promise<Envelope<Reply> | undefined> {
    for await (const { envelope: candidate, subject } of items) {
      if (!hasType(candidate, reply.type) || !reply.fits(candidate.payload)) continue;
      // A broker that slipped in another thread's reply would otherwise be believed.
      if (matches(parsePattern(query.subject), subject)) return candidate;
    }
    signal?.throwIfAborted();
    client.connection.closed.throwIfAborted();
  }

  return {
    request: envelope,
    offset,
    wait: () => first(client.follow({ ...query, signal: until(AbortSignal.timeout(timeLeft())) })),
    look: (limit) => first(client.read({ ...query, signal: until(limit) })),
  };
}
