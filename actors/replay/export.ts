import { Buffer } from "node:buffer";
import { Refusal } from "../../protocol/errors.ts";
import { encodeFrame, MAGIC } from "../../protocol/log/archive.ts";
import { encodeSyncMessage } from "../../protocol/log/sync_codec.ts";
import { readBatches } from "../journal/batches.ts";
import { writeSnapshot } from "../retention/snapshot.ts";
import { signCheckpoint, type Source } from "./checkpoints.ts";

/**
 * The bytes of an export, a few megabytes at a time. Stored batches never change, so the copy is
 * consistent whatever is written meanwhile.
 *
 * @param after With 0, the export starts with the snapshot, if the log has one.
 */
export async function* exportLog(
  source: Source,
  after: number,
  upTo: number,
): AsyncGenerator<Uint8Array> {
  const { view, head: { horizon } } = source;
  yield Buffer.concat([MAGIC, encodeFrame(await signCheckpoint(source, upTo))]);
  try {
    if (after < horizon) yield* writeSnapshot(source);
    // With nothing new, the last batch goes out again, so that a scheduled backup still succeeds.
    const start = Math.max(Math.min(after, upTo - 1), horizon);
    for await (const page of readBatches(view, start, upTo)) {
      yield Buffer.concat(
        page.map((batch) => encodeFrame({ kind: "batch" }, encodeSyncMessage(batch))),
      );
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { code, message: detail, facts: { offset } } = error;
    yield encodeFrame({ kind: "error", code, detail, offset });
  }
}
