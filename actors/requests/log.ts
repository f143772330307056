/** What a token's holder can ask of the log as a whole. */
import { Refusal } from "../../protocol/errors.ts";
import type { Checkpoint } from "../../protocol/keys/statements.ts";
import type { TokenClaims } from "../../protocol/keys/token.ts";
import type { SyncMessage } from "../../protocol/log/sync_message.ts";
import { listTenants } from "../../store/head.ts";
import { batches } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import type { Broker } from "../broker.ts";
import { INTEREST } from "../feed.ts";
import { readBatches } from "../journal/batches.ts";
import { requireAboveHorizon } from "../reader/cursor.ts";
import { signCheckpoint, type Source } from "../replay/checkpoints.ts";
import { exportLog } from "../replay/export.ts";
import { unknownKey } from "../verifier/entry.ts";

/** Which batches to read. */
export interface BatchQuery {
  after: number;
  /** Of the caller's own batch that ends at `after`, and the epoch that the caller's log is in. */
  hash?: string;
  epoch: number;
  /** Only compare the hash: send nothing, and acknowledge nothing. */
  probe?: boolean;
  /** How much the caller was last told that it may show. More is news too. */
  visible?: number;
  /** How long to wait if there are none yet. */
  waitMs: number;
}

/**
 * The batches after an offset, up to the present end of the log. Followers see past the watermark,
 * since it is they who move it: asking for what follows a batch acknowledges that batch.
 */
export async function replicate(
  access: Access,
  query: BatchQuery,
  signal: AbortSignal,
): Promise<{ end: number; visible: number; pages: AsyncIterable<SyncMessage[]> | [] }> {
  const { broker, tenant, caller, view, head } = access;
  const { after, hash, probe, waitMs, visible: told = Infinity } = query;
  requireReplicator(access);
  const last = await view.rows(batches).get(after);
  if (hash !== undefined && last?.hash !== hash) requireOnlyBehind(access, query);
  requireAboveHorizon(head, after);
  if (probe) return { end: head.offset, visible: Infinity, pages: [] };
  if (last) await broker.watermark.acknowledge(tenant, caller.keyId, after);
  broker.retention?.hold(tenant, caller.keyId, after);

  const showable = () => broker.watermark.forFollowers(tenant);
  const end = await access.poll(
    [INTEREST.log],
    waitMs,
    signal,
    async ({ head }) => head.offset > after || await showable() > told ? head.offset : undefined,
  ) ?? head.offset;
  const pages = holding(access, caller.keyId, after, readBatches(view, after, end));
  // A store that has lost the very next batch can still say so with a status.
  const first = await pages.next();
  async function* all() {
    if (!first.done) yield first.value;
    yield* pages;
  }
  return { end, visible: await showable(), pages: access.guard(all()) };
}

/** An export of what may be shown after an offset; or of the snapshot alone. It acknowledges nothing. */
export async function exportAfter(
  access: Access,
  after: number | "snapshot",
): Promise<AsyncIterable<Uint8Array>> {
  const { broker, tenant, caller } = access;
  requireReplicator(access);
  const start = after === "snapshot" ? 0 : after;
  // A new follower asks for batches next, and its hold passes on to that request.
  const holder = after === "snapshot" ? caller.keyId : Symbol();
  broker.retention?.hold(tenant, holder, start);
  // A step that began before the hold must end before the horizon is read.
  if (broker.retention) await broker.drafts.exclusively(tenant, () => {});
  const source = sourceOf(access = await access.renew());
  const { horizon } = source.head;
  const upTo = after === "snapshot" ? horizon : await lastShown(access);
  const letGo = () => broker.retention?.hold(tenant, holder);
  try {
    if (upTo === 0) throw new Refusal("not_found", "Nothing was removed, so there is no snapshot.");
    if (start > 0) requireAboveHorizon(source.head, start);
    if (start > upTo) throw new Refusal("bad_request", `after is past the end, which is ${upTo}.`);
  } catch (error) {
    letGo();
    throw error;
  }
  async function* chunks() {
    try {
      yield* holding(access, holder, start, exportLog(source, start, upTo));
    } finally {
      if (after !== "snapshot") letGo();
    }
  }
  return access.guard(chunks());
}

/** The node's signed word on where the log stands, as far as it may be shown. */
export async function currentCheckpoint(access: Access): Promise<Checkpoint> {
  return await signCheckpoint(sourceOf(access), await lastShown(access));
}

/** @throws {Refusal} Unless the caller is the operator. */
export async function listAllTenants(broker: Broker, caller: TokenClaims): Promise<string[]> {
  if (caller.keyId !== broker.trust.operatorKeyId) throw unknownKey();
  if (broker.clock() < caller.expiresAt) return await listTenants(broker.database);
  throw new Refusal("unauthenticated", "The token has expired; make a new one.");
}

function requireReplicator(access: Access): void {
  access.require("log.replicate");
  const { workspaces, subjects, topics, agents } = access.authority;
  if (!(workspaces ?? subjects ?? topics ?? agents)) return;
  throw new Refusal(
    "subject_authorisation",
    "Batches hold everything in a tenant; replicate with a key that has no limits on what it sees.",
  );
}

/** The caller has a batch that this log has not. That is in order only if it is yet to arrive. */
function requireOnlyBehind({ broker, tenant, head }: Access, query: BatchQuery): void {
  const { after, epoch, probe } = query;
  const fork = head.forks[epoch - 1];
  if (after > fork) {
    const detail = `A promotion abandoned what the follower holds after offset ${fork}.`;
    throw new Refusal("stale_epoch", detail, { offset: fork });
  }
  requireAboveHorizon(head, after);
  if (after > head.offset && !broker.leads(tenant) && !probe) return;
  throw new Refusal("event_conflict", `No batch with that hash ends at offset ${after} here.`, {
    offset: after,
  });
}

async function lastShown(access: Access): Promise<number> {
  const offset = Math.max(access.visible, access.head.horizon) || access.head.offset;
  await access.reveal(offset);
  return offset;
}

function sourceOf({ broker, view, head }: Access): Source {
  return { view, head, node: broker.node, now: broker.clock() };
}

/** Keeps retention away from what follows an offset, for as long as pages are being taken. */
async function* holding<Page>(
  { broker, tenant }: Access,
  holder: unknown,
  after: number,
  pages: AsyncIterable<Page>,
): AsyncGenerator<Page> {
  for await (const page of pages) {
    broker.retention?.hold(tenant, holder, after);
    yield page;
  }
}
