import { Refusal } from "../../protocol/errors.ts";
import type { Label } from "../../protocol/log/archive.ts";
import { readHead } from "../../store/head.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { faultAt } from "../journal/replay.ts";
import { loadSnapshot } from "../retention/load_snapshot.ts";
import type { Archive } from "./archive.ts";
import type { Witness } from "./checkpoints.ts";
import { replayLog } from "./pipeline.ts";

/** Options for {@linkcode restoreLog}. */
export interface RestoreOptions {
  /** What a log that was empty, or half built, becomes. By default, the store's own. */
  state?: "following";
  onStored?(offset: number): void;
}

/**
 * Checks an export and adds it to the broker's copy of that log, which must be empty or match it.
 *
 * @returns The snapshot's signer and last offset, if the copy began with one.
 * @throws {Refusal} With the first bad offset. The batches before it stay in the store.
 */
export async function restoreLog(
  broker: Broker,
  archive: Archive,
  { state, onStored }: RestoreOptions = {},
): Promise<(Witness & { offset: number }) | undefined> {
  const { roles, database } = broker;
  const tenant = archive.checkpoint.tenant_id;
  const hasSnapshot = await archive.hasSnapshot();
  const afresh = roles.stateOf(tenant) === "loading" ||
    hasSnapshot && (await readHead(database, tenant)).offset === 0;
  let attested;
  if (afresh) await roles.erase(tenant);
  try {
    if (hasSnapshot && !afresh) await passSnapshot(new View(database, tenant), archive);
    if (hasSnapshot && afresh) {
      attested = await loadSnapshot(broker, tenant, archive.snapshot()).catch(async (error) => {
        await roles.erase(tenant);
        throw error;
      });
    }
    await replayLog(broker, tenant, archive.batches(), onStored);
  } finally {
    if (afresh) await roles.become(tenant, state);
  }
  return attested;
}

/** A store that already reaches the snapshot's end has no use for it. */
async function passSnapshot(view: View, archive: Archive): Promise<void> {
  let end!: Label<"snapshot">;
  for await (const { label } of archive.snapshot()) if (label.kind === "snapshot") end = label;
  const { offset } = await readHead(view.reader, view.tenant);
  if (offset >= end.offset) return;
  const why = `The export has no batches before ${end.offset + 1}; restore it into an empty store.`;
  throw faultAt(offset + 1, new Refusal("offset_gone", why));
}
