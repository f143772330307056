import { parseIdentifier } from "../../protocol/envelope/identifier.ts";
import { workspacePrefix } from "../../protocol/envelope/subject.ts";
import type { Connection } from "../connection.ts";
import type { EnvelopeItem, SubscribeOptions } from "../subscriptions.ts";
import { type Received, Verifier, type VerifyOptions } from "./verifier.ts";

/** Which envelopes to read. By default, all in the workspace that the key may see. */
export interface ReadOptions {
  /** The client's own by default. */
  workspace?: string;
  /** A NATS pattern. */
  subject?: string;
  /** Short for the subject of all of one thread. */
  thread?: string;
  /** An offset or cursor to read after, or `"now"`. */
  offset?: number | string;
  /** Start at the latest so many (at most 1,000) instead. */
  last?: number;
  /** Read only what lies before this offset. With `last`, it pages backwards. */
  before?: number;
  /** Check every envelope back to a root, and throw at the first that fails. */
  verify?: boolean | VerifyOptions;
  /** Ends the loop without an error. */
  signal?: AbortSignal;
}

/** Options for a read that stays live. */
export type FollowOptions = Omit<ReadOptions, "before"> & SubscribeOptions;

type Query = ReadOptions & SubscribeOptions & { workspace: string };

/** The stored envelopes, in order, up to the end of the log. */
export function read(connection: Connection, query: Query): AsyncGenerator<EnvelopeItem, void> {
  return deliver(connection, query, undefined, (query) => catchUp(connection, query));
}

/** The stored envelopes and then the new ones, each once and in order, across any outage. */
export function follow(connection: Connection, query: Query): AsyncGenerator<Received, void> {
  return deliver<Received>(connection, query, Infinity, async function* (query) {
    const { workspace, subject } = query;
    const offset = query.last === undefined
      ? query.offset
      : yield* catchUp(connection, query, Infinity);
    const lines = connection.subscriptions.subject({ workspace, subject, offset }, query);
    for await (const line of lines) {
      yield line.type === "core"
        ? [{ subject: line.subject, envelope: line.envelope }]
        : line.items;
    }
  });
}

/** Yields pages until the end of the log, and returns the cursor there. */
async function* catchUp(
  connection: Connection,
  { workspace, subject, offset, last, before, signal }: Query,
  giveUpMs?: number,
): AsyncGenerator<EnvelopeItem[], string> {
  const left = new AbortController();
  const until = AbortSignal.any(signal ? [signal, left.signal] : [left.signal]);
  const fetchPage = (start: object) =>
    connection.read(
      "GET",
      `workspaces/${workspace}/events`,
      async (response) => ({ items: await response.json(), headers: response.headers }),
      { query: { ...start, before, subject, meta: 1 }, signal: until, giveUpMs },
    );
  try {
    for (let next = fetchPage(last === undefined ? { offset } : { last });;) {
      const { items, headers } = await next;
      const cursor = headers.get("Stream-Next-Offset")!;
      const done = headers.has("Stream-Up-To-Date");
      // The broker makes the next page while this one is used. A failure is thrown in its turn.
      if (!done) (next = fetchPage({ offset: cursor })).catch(() => {});
      yield items;
      if (done) return cursor;
    }
  } finally {
    left.abort();
  }
}

/** Turns pages into items. A page's signatures are all checked at once. */
async function* deliver<Item extends Received>(
  connection: Connection,
  query: Query,
  giveUpMs: number | undefined,
  pages: (query: Query) => AsyncIterable<Item[]>,
): AsyncGenerator<Item, void> {
  const { workspace, verify, signal } = query;
  const stopped = () => signal?.aborted || connection.closed.aborted;
  try {
    const subject = await subjectOf(connection, query);
    const verifier = verify
      ? await Verifier.create(connection, verify === true ? {} : verify, { signal, giveUpMs })
      : undefined;
    for await (const items of pages({ ...query, subject })) {
      const checks = verifier ? items.map((item) => verifier.verify(item, workspace)) : [];
      // Each failure is thrown in its turn, or never if the reader leaves first.
      void Promise.allSettled(checks);
      for (const [at, item] of items.entries()) {
        if (verifier) await checks[at];
        if (stopped()) return;
        yield item;
      }
    }
  } catch (error) {
    if (!stopped()) throw error;
  }
}

async function subjectOf(connection: Connection, query: Query): Promise<string | undefined> {
  const workspace = parseIdentifier(query.workspace, "workspace");
  if (query.thread === undefined) return query.subject;
  if (query.subject !== undefined) throw new TypeError("Give a thread or a subject, not both.");
  const thread = parseIdentifier(query.thread, "thread");
  return `${workspacePrefix(await connection.tenant(), workspace)}.thread.${thread}.>`;
}
