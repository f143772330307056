/**
 * Starts a log from a snapshot. Its records are checked and judged like any others, at their own
 * offsets and times. Only the gaps between them, and the counters, are taken on the signer's word.
 */
import { createHash } from "node:crypto";
import { parseTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Frame, Label } from "../../protocol/log/archive.ts";
import { decodeRecord, type LogRecord } from "../../protocol/log/record.ts";
import { blockFromContent, inspectBlock } from "../../protocol/topic/inspect.ts";
import { writeHead } from "../../store/head.ts";
import {
  batches,
  blocks,
  type InteractionRow,
  interactions,
  kept,
  records,
} from "../../store/tables.ts";
import type { Broker } from "../broker.ts";
import { OPERATOR_AUTHORITY } from "../../protocol/keys/authority.ts";
import { Draft, type Receipt } from "../journal/draft.ts";
import { faultAt, replayRecords } from "../journal/replay.ts";
import { CheckAhead, untilRejection } from "../replay/check_ahead.ts";
import { type Witness, witnessOf } from "../replay/checkpoints.ts";
import { topicName } from "../topic/mod.ts";
import { wholeBodies } from "../topic/regenerate.ts";
import type { Entry } from "../verifier/entry.ts";
import { loosen, noteChildren, STEP } from "./blocks.ts";
import { restoreCounter } from "./counters.ts";
import { isKept } from "./release.ts";

/** A draft whose records belong to no batch. */
class Sparse extends Draft {
  override append(): Receipt {
    return { offset: ++this.head.offset, duplicate: false };
  }
}

/**
 * Loads a snapshot into an empty log.
 *
 * @throws {Refusal} With an offset, unless a retry can cure it. What was loaded must then be erased.
 */
export async function loadSnapshot(
  broker: Broker,
  tenant: string,
  frames: AsyncIterable<Frame>,
): Promise<Witness & { offset: number }> {
  const checker = new CheckAhead(broker, tenant, broker.registries.own);
  const digest = createHash("sha256");
  let [page, size, reached] = [[] as Frame[], 0, 0];
  const flush = () =>
    broker.drafts.exclusively(tenant, async (draft) => {
      await loadPage(broker, draft, checker, page);
      [page, size, reached] = [[], 0, draft.head.offset];
    }, Sparse);
  try {
    for await (const frame of frames) {
      const { label } = frame;
      if (label.kind === "snapshot") {
        await flush();
        return await broker.drafts.exclusively(
          tenant,
          (draft) => seal(draft, label, digest.digest("hex")),
        );
      }
      digest.update(frame.bytes);
      // A refresh walks its topic in the store, so nothing may be pending before it.
      const refresh = label.kind === "record" && decodeRecord(frame.data).kind === "topic_refresh";
      if (refresh || page.length >= STEP.rows || size >= STEP.bytes) await flush();
      page.push(frame);
      size += frame.bytes.length;
    }
    throw new Refusal("bad_request", "The snapshot is not signed.");
  } catch (error) {
    if (!(error instanceof Refusal) || error.retryable || "offset" in error.facts) throw error;
    throw faultAt(reached + 1, error);
  }
}

async function loadPage(broker: Broker, draft: Draft, checker: CheckAhead, page: Frame[]) {
  const whole: LogRecord[] = [];
  for (const { label, data } of page) {
    if (label.kind === "block") await loadBlock(draft, label, data);
    if (label.kind === "record") whole.push(await regenerate(draft, label.offset, data));
  }
  const { entries, rejection } = untilRejection(await checker.check(whole));
  for (const { label } of page) {
    switch (label.kind) {
      case "record": {
        const entry = entries.shift();
        if (!entry) throw faultAt(label.offset, rejection!);
        skipTo(draft, label);
        // The batch that an epoch follows may be gone, so its hash is the statement's word.
        if (entry.kind === "epoch") draft.head.hash = entry.value.events_hash;
        await replayRecords(broker, draft, [entry]);
        break;
      }
      case "tombstone":
        await loadTombstone(broker, draft, label);
        break;
      case "counter":
        await restoreCounter(draft, label);
        break;
      case "interaction":
        draft.rows(interactions, label.workspace).put(label as InteractionRow);
        break;
      case "block":
        break;
      default:
        throw new Refusal("bad_request", `A ${label.kind} lies within the snapshot.`);
    }
  }
  checker.stored();
}

async function loadBlock(draft: Draft, { workspace, offset }: Label<"block">, data: Uint8Array) {
  const block = inspectBlock(blockFromContent(data));
  const rows = draft.rows(blocks, workspace);
  if (await rows.get(block.id)) throw faultAt(offset, "The snapshot has this block twice.");
  rows.put({ block_id: block.id, offset, size: data.length, body: data.slice() });
  await noteChildren(draft, workspace, block);
  // The node that made the snapshot may not have come round to removing it.
  await loosen(draft, workspace, [block.id]);
}

async function regenerate(draft: Draft, offset: number, data: Uint8Array): Promise<LogRecord> {
  const record = decodeRecord(data);
  const { kind, body, attribution = null } = record;
  if (!isKept(kind)) throw faultAt(offset, `A snapshot holds no ${kind} records.`);
  const [whole] = await wholeBodies(draft, [{ offset, kind, attribution, body, size: body.length }])
    .catch((error) => Promise.reject(error instanceof Refusal ? faultAt(offset, error) : error));
  return { ...record, body: whole };
}

function skipTo(draft: Draft, { offset, accepted_at }: Label<"record" | "tombstone">): void {
  const { head } = draft;
  if (offset <= head.offset || accepted_at < head.created_at) {
    throw faultAt(offset, "The snapshot's records are out of order.");
  }
  head.offset = offset - 1;
  head.created_at = draft.now = accepted_at;
  draft.rows(kept).put({ offset, accepted_at, tombstone: null });
}

/** The topic takes it as an event without content, so that heads and counts come out the same. */
async function loadTombstone(broker: Broker, draft: Draft, label: Label<"tombstone">) {
  const { kind: _, offset, accepted_at, ...tombstone } = label;
  const { workspace, size, ...facts } = tombstone;
  skipTo(draft, label);
  const entry = {
    kind: "topic_event",
    attribution: { workspace },
    body: { length: size },
    value: { ...facts, certificate: false, fileIds: [], blocks: [], stripped: new Uint8Array() },
  } as unknown as Entry<"topic_event">;
  // Its bytes are among the counters, so it is charged to no one.
  const holder = { keyId: "", authority: OPERATOR_AUTHORITY, path: [] };
  const name = topicName(draft.tenant, workspace, facts.topic);
  const [{ duplicate }] = await broker.topics.ask(name, {
    type: "publish",
    draft,
    holder,
    entries: [entry],
  });
  if (duplicate) throw faultAt(offset, "The snapshot has this commit twice.");
  draft.rows(records).delete(offset);
  draft.rows(kept).put({ offset, accepted_at, tombstone });
}

async function seal(draft: Draft, word: Label<"snapshot">, digest: string) {
  const { head, tenant } = draft;
  const { offset, events_hash: hash } = word;
  const created_at = parseTime(word.created_at);
  const witness = await witnessOf(draft, word);
  const fits = head.offset > 0 && head.offset <= offset && head.created_at <= created_at;
  if (word.digest !== digest || word.tenant_id !== tenant || !fits) {
    throw faultAt(1, `The snapshot of offsets 1 to ${offset} is not the one that was signed.`);
  }
  Object.assign(head, { offset, hash, created_at, horizon: offset, released: offset });
  // It stands for the batch at the horizon, which the next one follows.
  const batch = { first: offset, last: offset, batch_id: "", node: word.signer_key_id, size: 0 };
  draft.rows(batches).put({ ...batch, created_at, hash, previous_hash: null });
  draft.execute(writeHead(tenant, head));
  return { ...witness, offset };
}
