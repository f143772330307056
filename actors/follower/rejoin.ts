/** What a broker does when a promotion elsewhere has abandoned the end of its log. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import { decodeRecord } from "../../protocol/log/record.ts";
import { decodeStream } from "../../protocol/log/stream.ts";
import { readSyncMessage } from "../../protocol/log/sync_codec.ts";
import { epochOf } from "../../store/head.ts";
import { batches } from "../../store/tables.ts";
import { saveFile } from "../../store/save_file.ts";
import type { Broker } from "../broker.ts";
import { readBatches } from "../journal/batches.ts";
import { faultAt } from "../journal/replay.ts";
import { Archive } from "../replay/archive.ts";
import { exportLog } from "../replay/export.ts";
import { restoreLog } from "../replay/restore.ts";
import type { Disagreement } from "./fork.ts";
import { readEpoch, requireSignedByRuler } from "./promotion.ts";

const FOLDER = "set-aside";

/**
 * Saves what follows the fork in files, and builds the log again without it. Returns false, having
 * changed nothing, unless the other broker shows a signed epoch that starts from this store's batch.
 */
export async function rejoin(disagreement: Disagreement, fork: number): Promise<boolean> {
  const { broker, view, head } = disagreement;
  const { tenant } = view;
  if (!await isAbandoned(disagreement, fork)) return false;
  await broker.roles.become(tenant, "replaced");

  const folder = join(broker.folder, FOLDER);
  await Deno.mkdir(folder, { recursive: true, mode: 0o700 });
  const name = join(folder, `${tenant}-${fork + 1}-${head.offset}-${head.hash!.slice(0, 8)}`);
  const source = { view, head, node: broker.node, now: broker.clock() };
  await saveFile(`${name}.log`, exportLog(source, fork, head.offset));
  await saveFile(`${name}.ndjson`, envelopesAfter(disagreement, fork));
  broker.log.warn("A promotion abandoned the end of this log, which was set aside", {
    tenant,
    first: fork + 1,
    last: head.offset,
    file: `${name}.log`,
  });

  // What a record did to the rest of the store cannot be undone, so the kept part is replayed.
  await saveFile(keptPart(broker, tenant), exportLog(source, 0, fork));
  await rebuild(broker, tenant);
  return true;
}

/** Empties a log, and fills it from the part that {@linkcode rejoin} kept, if that is there. */
export async function rebuild(broker: Broker, tenant: string): Promise<void> {
  const path = keptPart(broker, tenant);
  await broker.roles.erase(tenant);
  if (!existsSync(path)) return await broker.roles.become(tenant, "following");
  await using archive = await Archive.open((await Deno.open(path)).readable);
  await restoreLog(broker, archive, { state: "following" });
  await Deno.remove(path);
}

function keptPart({ folder }: Broker, tenant: string): string {
  return join(folder, FOLDER, `${tenant}.rebuilding`);
}

async function isAbandoned(disagreement: Disagreement, fork: number): Promise<boolean> {
  const { broker, upstream, view, head, signal } = disagreement;
  const last = await view.rows(batches).get(fork);
  if (!last || fork >= head.offset) return false;
  try {
    const query = { after: fork, hash: last.hash };
    const { body } = await upstream.ask(view.tenant, "batches", { query, signal });
    for await (const { events: [first] } of decodeStream(body, readSyncMessage)) {
      const record = first && decodeRecord(first);
      if (record?.kind !== "epoch") break;
      const { value } = await readEpoch(broker, view.tenant, record.body);
      await requireSignedByRuler(broker, value);
      return value.epoch === epochOf(head) + 1 && value.offset === fork &&
        value.events_hash === last.hash;
    }
    return false;
  } catch (error) {
    if (!(error instanceof Refusal) || error.retryable) throw error;
    if (error.code === "event_conflict") return false;
    throw faultAt(fork + 1, error);
  }
}

/** As `POST /v1/events` takes them. */
async function* envelopesAfter({ view, head }: Disagreement, fork: number) {
  for await (const page of readBatches(view, fork, head.offset)) {
    const records = page.flatMap(({ events }) => events.map(decodeRecord));
    const lines = records.flatMap(({ kind, body }) => kind === "envelope" ? [body, "\n"] : []);
    yield await new Blob(lines as BlobPart[]).bytes();
  }
}
