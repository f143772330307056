/** How a follower, `restore` and `verify` all take in a log that another node wrote. */
import { Refusal } from "../../protocol/errors.ts";
import { decodeRecord, type LogRecord } from "../../protocol/log/record.ts";
import { type SyncMessage, validateSyncMessage } from "../../protocol/log/sync_message.ts";
import { release } from "../../store/garbage.ts";
import { readHead } from "../../store/head.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { NATIVE_HASH } from "../journal/draft.ts";
import { type CheckedBatch, faultAt } from "../journal/replay.ts";
import { CheckAhead, untilRejection } from "./check_ahead.ts";

/** Batches gather into runs of about this size. A run is checked as one, and committed as one. */
const RUN = { records: 2048, bytes: 4 * 1024 * 1024 };

/** How many runs are being checked while one is committed. It bounds the memory in use. */
const RUNS_AHEAD = 2;

/**
 * Checks and stores batches until they end. Those that the store holds already are only compared.
 *
 * @param batches Their bytes are freed once they are stored.
 * @param onStored Is told the last offset of each commit.
 * @throws {Refusal} With the first bad offset. Every batch before that one has been stored.
 */
export async function replayLog(
  broker: Broker,
  tenant: string,
  batches: AsyncIterable<SyncMessage>,
  onStored?: (offset: number) => void,
): Promise<void> {
  const view = new View(broker.database, tenant);
  const head = await readHead(view.reader, tenant);
  const checker = new CheckAhead(broker, tenant, await broker.registries.at(view, head));
  const commits: Promise<void>[] = [];
  let reading: ArrayBufferLike | undefined;
  try {
    for await (const run of inRunsOf(batches)) {
      const checked = handled(checkRun(checker, run, head.offset));
      commits.push(handled(
        Promise.resolve(commits.at(-1)).then(async () => {
          const ready = await checked;
          await commit(broker, tenant, ready);
          broker.verifiers.release(ready.flatMap(({ entries }) => entries));
          reading = releaseRead(run, reading);
          checker.stored();
          onStored?.(run.at(-1)!.sequence_end);
        }),
      ));
      if (commits.length > RUNS_AHEAD) await commits.shift();
    }
  } catch (error) {
    // A fault in what came before it is the one to report.
    await commits.at(-1);
    if (!(error instanceof Refusal) || error.retryable || "offset" in error.facts) throw error;
    throw faultAt((await readHead(view.reader, tenant)).offset + 1, error);
  }
  await commits.at(-1);
}

/**
 * Frees the buffers that batches were decoded from, which would outlive the quick collections.
 * Later batches may lie in the last one, so that is returned instead.
 */
function releaseRead(run: SyncMessage[], reading?: ArrayBufferLike): ArrayBufferLike | undefined {
  for (const { events: [event] } of run) {
    if (!event) continue;
    if (reading && reading !== event.buffer) release(reading);
    reading = event.buffer;
  }
  return reading;
}

async function* inRunsOf(batches: AsyncIterable<SyncMessage>): AsyncGenerator<SyncMessage[]> {
  let [run, records, bytes] = [[] as SyncMessage[], 0, 0];
  try {
    for await (const batch of batches) {
      run.push(batch);
      records += batch.events.length + 1;
      for (const event of batch.events) bytes += event.length;
      if (records < RUN.records && bytes < RUN.bytes) continue;
      yield run;
      [run, records, bytes] = [[], 0, 0];
    }
  } catch (error) {
    if (run.length > 0) yield run;
    throw error;
  }
  if (run.length > 0) yield run;
}

async function checkRun(
  checker: CheckAhead,
  run: SyncMessage[],
  held: number,
): Promise<CheckedBatch[]> {
  const opened = run.map((batch) => {
    const records: LogRecord[] = [];
    const damage = refusalOf(() => validateSyncMessage(batch, NATIVE_HASH));
    const unreadable = refusalOf(() => {
      if (!damage && batch.sequence_end <= held) return;
      for (const event of batch.events) records.push(decodeRecord(event));
    });
    return { batch, records, damage, unreadable };
  });
  const checked = await checker.check(opened.flatMap(({ records }) => records));
  let next = 0;
  return opened.map(({ batch, records, damage, unreadable }) => {
    const { entries, rejection } = untilRejection(checked.slice(next, next += records.length));
    return { batch, entries, rejection: rejection ?? unreadable, damage };
  });
}

async function commit(broker: Broker, tenant: string, batches: CheckedBatch[]): Promise<void> {
  try {
    await broker.journals.ask(tenant, { type: "replay", batches });
  } catch (error) {
    // The sound batches shared a commit with the bad one.
    const offset = error instanceof Refusal && error.facts.offset || 0;
    const bad = batches.findIndex(({ batch, damage }) => damage || batch.sequence_end >= offset);
    if (bad > 0) await commit(broker, tenant, batches.slice(0, bad));
    throw error;
  }
}

function refusalOf(check: () => void): Refusal | undefined {
  try {
    check();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** A failure is awaited later, or gives way to an earlier one; either way it must not end the process. */
function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}
