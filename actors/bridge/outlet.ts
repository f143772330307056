import { JetStreamApiCodes, type JetStreamManager, type StreamInfo } from "@nats-io/jetstream";
import { headers } from "@nats-io/transport-node";
import type { StreamSpec } from "../../protocol/envelope/catalog.ts";
import { matches, parsePattern, type Pattern } from "../../protocol/envelope/pattern.ts";
import type { View } from "../../store/view.ts";
import { type Outgoing, outgoing } from "./backlog.ts";

/** More than the headers of any message take. They count towards `max_payload`. */
export const HEADER_BYTES = 256;

const OFFSET_HEADER = "Countersign-Offset";

type Message = Outgoing & { body: NonNullable<Outgoing["body"]> };

class UnstoredDuplicate extends Error {
  override message = "a message was taken for a duplicate of one that is not stored";
}

/** The first message that a stream did not take, and why. It took none that follow. */
export interface Failure {
  offset: number;
  error: unknown;
}

/** Puts envelopes into one stream, in order, many at a time. */
export class Outlet {
  readonly #manager: JetStreamManager;
  readonly #info: StreamInfo;
  readonly #patterns: Pattern[];
  /** The stream is known to have all its envelopes up to here. */
  #sent = 0;
  /** Of the stream's last message, as far as is known. */
  #sequence: number;
  #flowing = false;

  constructor(
    manager: JetStreamManager,
    spec: StreamSpec,
    info: StreamInfo,
  ) {
    this.#manager = manager;
    this.#info = info;
    this.#sequence = info.state.last_seq;
    this.#patterns = spec.subjects.map(parsePattern);
  }

  takes({ subject }: Outgoing): boolean {
    return this.#patterns.some((pattern) => matches(pattern, subject));
  }

  /**
   * The stored cursor may lag, by more than NATS remembers ids for. So this goes on from the
   * stream's last message, if the log has that very event. A work queue forgets its messages.
   */
  async resume(view: View): Promise<void> {
    const { config, state } = this.#info;
    if (config.retention === "workqueue" || state.messages === 0) return;
    const last = await this.#manager.streams.getMessage(config.name, { seq: state.last_seq })
      .catch((error) => {
        if (error.code !== JetStreamApiCodes.NoMessageFound) throw error;
        return null;
      });
    const offset = Number(last?.header?.get(OFFSET_HEADER));
    if (!last || !Number.isSafeInteger(offset)) return;
    const row = await view.rows(outgoing).get(offset);
    if (row?.event_id === last.header.get("Nats-Msg-Id").split(".")[0]) this.#sent = offset;
  }

  /**
   * Messages go singly until the stream has taken a new one, since any before that may be repeats,
   * which take no place in it.
   *
   * The leader of a replicated stream notes an id before it stores the message, and keeps the note
   * if it then refuses or loses the message (seen in 2.10.27). Until its duplicate window ends, it
   * answers each retry as a duplicate with the sequence 0. So those go again with a suffix.
   */
  async send(view: View, all: Outgoing[]): Promise<Failure | undefined> {
    const messages = [];
    for (const row of all.filter(({ offset }) => offset > this.#sent)) {
      messages.push({ ...row, body: await view.rows(outgoing).bodyOf<Message["body"]>(row) });
    }
    while (messages.length > 0) {
      const burst = messages.splice(0, this.#flowing ? Infinity : 1);
      let failure = await this.#burst(burst);
      if (failure?.error instanceof UnstoredDuplicate) {
        const rest = burst.filter(({ offset }) => offset >= failure!.offset);
        failure = await this.#burst(rest, `.${crypto.randomUUID().slice(0, 8)}`);
      }
      if (failure) return failure;
    }
  }

  /**
   * Each message names its place in the stream, so none can be stored past one that was lost, nor
   * by a holder that has been replaced. Naming the previous id would not do: every replica judges
   * for itself, and only the sequence is sure to be the same on all.
   */
  async #burst(messages: Message[], suffix = ""): Promise<Failure | undefined> {
    const client = this.#manager.jetstream();
    const answers = await Promise.allSettled(messages.map((message, index) => {
      const { subject, body, event_id, offset } = message;
      const about = headers();
      about.set(OFFSET_HEADER, String(offset));
      const expect = { lastSequence: this.#sequence + index };
      return client.publish(subject, body, { msgID: event_id + suffix, expect, headers: about });
    }));

    for (const [index, answer] of answers.entries()) {
      const { offset } = messages[index];
      if (answer.status === "rejected") return { offset, error: answer.reason };
      const { seq, duplicate } = answer.value;
      if (seq === 0) return { offset, error: new UnstoredDuplicate() };
      this.#sequence = Math.max(this.#sequence, seq);
      this.#flowing = !duplicate;
    }
  }
}
