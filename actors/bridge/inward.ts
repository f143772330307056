/** Publishing over NATS: a request on one subject is answered as `POST /v1/events` is. */
import { Buffer } from "node:buffer";
import { headers, Match, type Msg, type NatsConnection } from "@nats-io/transport-node";
import { Refusal } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { type Published, publishLines, publishOne } from "../requests/publish.ts";
import { HEADER_BYTES } from "./outlet.ts";
import type { Context } from "./sender.ts";

const SUBJECT = "countersign.publish";
const QUEUE_GROUP = "countersign";

/** Core NATS cannot slow a sender down, so past these a request is refused. */
const MAX_REQUESTS = 4096;
const MAX_BYTES = 2 * LIMITS.requestBytes;

/** This broker's place in the queue group, on one connection. */
export class Inward {
  readonly #context: Context;
  readonly #connection: NatsConnection;
  readonly #answering = new Set<Promise<void>>();
  #bytes = 0;
  readonly #subscription;

  constructor(context: Context, connection: NatsConnection) {
    this.#context = context;
    this.#connection = connection;
    this.#subscription = connection.subscribe(SUBJECT, {
      queue: QUEUE_GROUP,
      callback: (error, request) => {
        if (error) return context.complaints.error(`Cannot serve ${SUBJECT}: ${error.message}`);
        const answering = this.#answer(request).finally(() => this.#answering.delete(answering));
        this.#answering.add(answering);
      },
    });
  }

  /** Leaves the group, and answers what has already come. It never rejects. */
  async close(): Promise<void> {
    await this.#subscription.drain().catch(() => {});
    await Promise.all(this.#answering);
    await this.#connection.flush().catch(() => {});
  }

  async #answer(request: Msg): Promise<void> {
    this.#bytes += request.data.length;
    const { status, type, body } = await this.#publish(request).catch((error) => {
      if (!(error instanceof Refusal)) {
        this.#context.broker.log.error("A request failed", { error });
      }
      const refusal = error instanceof Refusal
        ? error
        : new Refusal("unavailable", "The broker failed at this request; try again.");
      const type = "application/problem+json";
      return { status: refusal.status, type, body: JSON.stringify(refusal) };
    });
    this.#bytes -= request.data.length;
    // The sender will time out and ask again, which is harmless.
    if (this.#connection.isClosed()) return;
    const about = headers();
    about.set("Countersign-Status", String(status));
    about.set("Content-Type", type);
    await Promise.try(() => request.respond(body, { headers: about })).catch((error) =>
      this.#context.complaints.warn(`A request over NATS was not answered: ${error.message}`)
    );
  }

  async #publish({ data, headers }: Msg): Promise<Published> {
    const { broker } = this.#context;
    if (this.#answering.size >= MAX_REQUESTS || this.#bytes > MAX_BYTES) {
      throw new Refusal("overloaded", "Too many requests are waiting; try again.");
    }
    const many = /ndjson/i.test(headers?.get("Content-Type", Match.IgnoreCase) ?? "");
    const limit = many ? LIMITS.requestBytes : LIMITS.envelopeBytes;
    if (data.length > limit) {
      throw new Refusal("too_large", `This request's body may have at most ${limit} bytes.`);
    }
    // The library's bytes are a view of its whole read buffer.
    const answer = await (many ? publishLines : publishOne)(broker, new Uint8Array(data));
    const room = (this.#connection.info?.max_payload ?? Infinity) - HEADER_BYTES;
    if (Buffer.byteLength(answer.body) <= room) return answer;
    throw new Refusal(
      "unavailable",
      "The lines were judged, but their answers are over the NATS server's max_payload; send them " +
        "again, fewer at a time.",
    );
  }
}
