/** What a token's holder can ask of the log as a whole. */
import { formatTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Checkpoint } from "../../protocol/keys/statements.ts";
import type { SyncMessage } from "../../protocol/log/sync_message.ts";
import { batches } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import { INTEREST } from "../feed.ts";
import { readBatches } from "../journal/batches.ts";

/** Which batches to read. */
export interface BatchQuery {
  after: number;
  /** How long to wait if there are none yet. */
  waitMs: number;
}

/**
 * The batches after an offset, up to the present end of the log. Followers see past the watermark,
 * since it is they who move it: asking for what follows a batch acknowledges that batch.
 */
export async function replicate(
  access: Access,
  { after, waitMs }: BatchQuery,
  signal: AbortSignal,
): Promise<AsyncIterable<SyncMessage[]>> {
  access.require("log.replicate");
  const { workspaces, subjects, topics, agents } = access.authority;
  if (workspaces ?? subjects ?? topics ?? agents) {
    throw new Refusal(
      "subject_authorisation",
      "Batches hold everything in a tenant; replicate with a key that has no limits on what it sees.",
    );
  }
  if (await access.view.rows(batches).get(after)) {
    await access.broker.watermark.acknowledge(access.tenant, access.caller.keyId, after);
  }
  const latest = await access.poll(
    [INTEREST.log],
    waitMs,
    signal,
    ({ head }) => Promise.resolve(head.offset > after ? head.offset : undefined),
  );
  return access.guard(readBatches(access.view, after, latest ?? after));
}

/** The node's signed word on where the log stands, as far as it may be shown. */
export async function signCheckpoint(access: Access): Promise<Checkpoint> {
  const { broker, tenant, head, view, visible } = access;
  const offset = visible || head.offset;
  await access.reveal(offset);
  return broker.node.sign({
    kind: "checkpoint",
    tenant_id: tenant,
    offset,
    events_hash: (await view.rows(batches).get(offset))!.hash,
    epoch: head.forks.filter((fork) => fork < offset).length + 1,
    created_at: formatTime(broker.clock()),
  });
}
