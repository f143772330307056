/** The journal: one for each tenant. It puts writes in order, and commits them a batch at a time. */
import { setImmediate } from "node:timers/promises";
import { base64url } from "../../protocol/keys/key_id.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { unsignedRecord } from "../../protocol/log/bodies.ts";
import type { Broker } from "../broker.ts";
import type { Reply } from "../core/actor.ts";
import { apply, applyEach, prefetch, TURN, type Verdict, type Write } from "./apply.ts";
import { CarryOver } from "./carry_over.ts";
import type { Draft } from "./draft.ts";
import { type CheckedBatch, replay } from "./replay.ts";

export type JournalMessage =
  /** Judges each write in turn. The reply comes once all are durable. */
  | { type: "append"; writes: Write[]; reply: Reply<Verdict[]> }
  /** Changes rows that are outside the log, under its lock and in its next commit. */
  | { type: "amend"; change(draft: Draft): Promise<void>; reply: Reply<void> }
  /** Takes over batches that another node wrote. */
  | { type: "replay"; batches: CheckedBatch[]; reply: Reply<void> };

type Own = Exclude<JournalMessage, { type: "replay" }>;

export class Journal {
  readonly #broker: Broker;
  readonly #tenant: string;
  #carryOver?: CarryOver;

  constructor(broker: Broker, tenant: string) {
    this.#broker = broker;
    this.#tenant = tenant;
  }

  async receiveAll(messages: JournalMessage[]): Promise<void> {
    const waiting = new Map<Own, Verdict[]>();
    for (const message of messages) {
      if (message.type === "replay") message.reply.resolve(await this.#replay(message.batches));
      else waiting.set(message, []);
    }
    while (waiting.size > 0) await this.#commitBatch(waiting);
  }

  /** Commits as much as fits in one batch. `waiting` holds each message's verdicts so far. */
  async #commitBatch(waiting: Map<Own, Verdict[]>): Promise<void> {
    const finished: Own[] = [];
    const { auditor, database, neighbours, node } = this.#broker;
    const most = neighbours.batchBytes(this.#tenant);
    const draft = await this.#commit(async (draft) => {
      await prefetch(draft, upcoming(waiting, most));
      for (const [message, verdicts] of waiting) {
        if (message.type === "amend") await message.change(draft);
        else if (!await this.#judge(draft, message.writes, verdicts, most)) break;
        finished.push(message);
      }
      draft.seal(node.keyId);
    });
    neighbours.committed(this.#tenant, draft.head.offset - draft.base);
    auditor.note(this.#tenant, draft.notes);
    for (const message of finished) {
      if (message.type === "amend") message.reply.resolve();
      else message.reply.resolve(waiting.get(message)!);
      waiting.delete(message);
    }
    if (waiting.size > 0 && most < LIMITS.batchBytes) {
      neighbours.heldBack();
      database.catchUp?.();
    }
  }

  /** Adds verdicts until every write has one, or returns false when the batch must close first. */
  async #judge(draft: Draft, writes: Write[], verdicts: Verdict[], most: number): Promise<boolean> {
    await this.#introduce(draft);
    while (verdicts.length < writes.length) {
      const next = writes.slice(verdicts.length, verdicts.length + TURN);
      const run = thatFit(next, draft.openBytes, most);
      if (run.length === 0) return false;
      verdicts.push(...await applyEach(this.#broker, draft, run));
      if (run.length === TURN) await setImmediate();
    }
    await this.#introduce(draft);
    return true;
  }

  /** Records this node's key and registry in a tenant's log, unless they are the latest there. */
  async #introduce(draft: Draft): Promise<void> {
    const { node, registries: { own } } = this.#broker;
    if (draft.head.offset === 0) return;
    if (draft.head.node_key_id !== node.keyId) {
      const record = unsignedRecord("node_key", { public_key: base64url(node.publicKey) });
      await apply(this.#broker, draft, [record]);
    }
    if (draft.head.registry_digest !== own.digest) {
      await apply(this.#broker, draft, [unsignedRecord("registry", own.registry.source)]);
    }
  }

  /** Many small batches share one commit. */
  async #replay(batches: CheckedBatch[]): Promise<void> {
    for (let next = 0; next < batches.length;) {
      await this.#commit(async (draft) => {
        do await replay(this.#broker, draft, batches[next++]); while (
          next < batches.length && !batches[next].entries.some(opensBatch)
        );
      });
    }
  }

  async #commit(fill: (draft: Draft) => Promise<void>): Promise<Draft> {
    const draft = await this.#broker.drafts.commit(this.#tenant, (draft, last) => {
      this.#carryOver?.into(draft, last);
      return fill(draft);
    });
    this.#carryOver = new CarryOver(draft);
    return draft;
  }
}

/** A refresh walks its topic in the store, so no event of that topic may be pending before it. */
function opensBatch({ kind }: Write[number]): boolean {
  return kind === "topic_refresh";
}

/** The first of these writes, as far as they can join a batch that has so many bytes. */
function thatFit(writes: Write[], bytes: number, most: number): Write[] {
  for (const [index, write] of writes.entries()) {
    const alone = bytes === 0;
    bytes += sizeOf(write);
    if (!alone && (bytes > most || write.some(opensBatch))) return writes.slice(0, index);
  }
  return writes;
}

function sizeOf(write: Write): number {
  return write.reduce((sum, { body }) => sum + body.length, 0);
}

/** The entries that the next batch is likely to hold. */
function upcoming(waiting: Map<Own, Verdict[]>, most: number): Write {
  const entries: Write = [];
  let bytes = 0;
  for (const [message, verdicts] of waiting) {
    for (const write of message.type === "append" ? message.writes.slice(verdicts.length) : []) {
      if (bytes > most) return entries;
      for (const entry of write) entries.push(entry);
      bytes += sizeOf(write);
    }
  }
  return entries;
}
