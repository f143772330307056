import { Refusal } from "../../protocol/errors.ts";
import { decodeFrames, type Frame, type Label } from "../../protocol/log/archive.ts";
import { CutOff } from "../../protocol/log/stream.ts";
import { decodeSyncMessage } from "../../protocol/log/sync_codec.ts";
import type { SyncMessage } from "../../protocol/log/sync_message.ts";
import { faultAt } from "../journal/replay.ts";

/** An export as it is read: its checkpoint, then any snapshot, then batches. */
export class Archive implements AsyncDisposable {
  /** Names the tenant, and where the export ends. Its signature is yet to be checked. */
  readonly checkpoint: Label<"checkpoint">;
  readonly #frames: AsyncGenerator<Frame>;
  #peeked?: Promise<Frame | undefined>;
  #reached?: number;

  private constructor(checkpoint: Label<"checkpoint">, frames: AsyncGenerator<Frame>) {
    this.checkpoint = checkpoint;
    this.#frames = frames;
  }

  /** @throws {Refusal} Unless the bytes begin as an export does. */
  static async open(chunks: AsyncIterable<Uint8Array>): Promise<Archive> {
    const frames = decodeFrames(chunks);
    const first = await nextOf(frames);
    if (first?.label.kind === "checkpoint") return new Archive(first.label, frames);
    await frames.return(undefined);
    throw first ? new Refusal("bad_request", "An export starts with a checkpoint.") : cutOff();
  }

  /** Whether a snapshot comes next. */
  async hasSnapshot(): Promise<boolean> {
    const frame = await (this.#peeked ??= nextOf(this.#frames)).catch(() => undefined);
    return !!frame && frame.label.kind !== "batch";
  }

  /** The snapshot's frames, its signature last. */
  async *snapshot(): AsyncGenerator<Frame> {
    for (let frame; (frame = await this.#next());) {
      if (frame.label.kind === "snapshot") this.#reached = frame.label.offset;
      yield frame;
      if (this.#reached) return;
    }
    throw cutOff();
  }

  /** @throws {Refusal} If they end before the checkpoint does. */
  async *batches(): AsyncGenerator<SyncMessage> {
    const { offset: end } = this.checkpoint;
    let furthest = this.#reached ?? 0;
    for (let frame; (frame = await this.#next());) {
      const { kind } = frame.label;
      if (kind !== "batch") throw new Refusal("bad_request", `A ${kind} lies among the batches.`);
      const batch = decodeSyncMessage(frame.data);
      if (batch.sequence_end > end) {
        throw new Refusal("bad_request", `A batch runs past the export's end, which is ${end}.`);
      }
      furthest = Math.max(furthest, batch.sequence_end);
      yield batch;
    }
    if (furthest < end) throw cutOff(`: it should go on to offset ${end}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#frames.return(undefined);
  }

  #next(): Promise<Frame | undefined> {
    const next = this.#peeked ?? nextOf(this.#frames);
    this.#peeked = undefined;
    return next;
  }
}

async function nextOf(frames: AsyncGenerator<Frame>): Promise<Frame | undefined> {
  const { value, done } = await frames.next().catch((error) => {
    throw error instanceof CutOff ? cutOff(" in the middle of a frame") : error;
  });
  if (done) return undefined;
  if (value.label.kind !== "error") return value;
  const { code, detail, offset } = value.label;
  const refusal = new Refusal(code, detail);
  throw offset === undefined ? refusal : faultAt(offset, refusal);
}

function cutOff(how = ""): CutOff {
  return new CutOff(`The export is cut off${how}.`);
}
