import type { Envelope } from "../../protocol/envelope/envelope.ts";
import { parseIdentifier } from "../../protocol/envelope/identifier.ts";
import type { Connection, RequestOptions } from "../connection.ts";
import { type Handler, work, type WorkOptions } from "./worker.ts";

/** What a consumer delivers, and how patiently. */
export interface ConsumerDefinition {
  /** A NATS pattern. It cannot change. */
  subject: string;
  /** How long a worker may be silent before its message goes to another: 30 s by default. */
  ackWaitMs?: number;
  /** How often a message is tried before it is parked: 10 times by default. */
  maxDeliveries?: number;
}

/** A consumer as the broker reports it. */
export interface ConsumerState {
  name: string;
  subject: string;
  ack_wait_ms: number;
  max_deliveries: number;
  waiting: number;
  in_flight: number;
  parked: { offset: number; deliveries: number }[];
}

/** An envelope, leased to one worker. */
export interface Message {
  offset: number;
  /** 1 the first time. Above that, an earlier worker may have done part of the job. */
  delivery: number;
  envelope: Envelope;
}

/** Which delivery of which message. One that has since passed to another worker is left alone. */
export type Lease = Pick<Message, "offset" | "delivery">;

type Options = Pick<RequestOptions, "signal" | "giveUpMs">;

/** A named, durable position in a workspace, which any number of workers may share. */
export class Consumer {
  readonly name: string;
  readonly #connection: Connection;
  readonly #path: string;

  constructor(connection: Connection, workspace: string, name: string) {
    this.name = parseIdentifier(name, "A consumer's name");
    this.#connection = connection;
    this.#path = `workspaces/${parseIdentifier(workspace, "workspace")}/consumers/${name}`;
  }

  /** Creates the consumer, unless it exists. */
  define(definition: ConsumerDefinition, options?: Options): Promise<ConsumerState> {
    const { subject, ackWaitMs: ack_wait_ms, maxDeliveries: max_deliveries } = definition;
    const json = { subject, ack_wait_ms, max_deliveries };
    return this.#connection.json("PUT", this.#path, { ...options, json });
  }

  inspect(options?: Options): Promise<ConsumerState> {
    return this.#connection.json("GET", this.#path, options);
  }

  async delete(options?: Options): Promise<void> {
    await this.#connection.json("DELETE", this.#path, options);
  }

  /** Leases up to `max` messages (10 by default), waiting up to `waitMs` for the first. */
  async pull({ max, ...options }: Options & { max?: number; waitMs?: number } = {}): Promise<
    Message[]
  > {
    const json = { max, wait_ms: options.waitMs };
    return (await this.#post<{ messages: Message[] }>("pull", json, options)).messages;
  }

  /** Marks messages done, for good. */
  async ack(messages: Lease[], options?: Options): Promise<void> {
    await this.#post("ack", { offsets: messages.map(({ offset }) => offset) }, options);
  }

  /** Hands messages back, to be delivered again after `delayMs`. */
  async nak(messages: Lease[], options: Options & { delayMs?: number } = {}): Promise<void> {
    await this.#post("nak", { ...leases(messages), delay_ms: options.delayMs }, options);
  }

  /** Starts the leases of messages afresh. */
  async extend(messages: Lease[], options?: Options): Promise<void> {
    await this.#post("extend", leases(messages), options);
  }

  /** Puts parked messages back in the queue. */
  async retry(offsets: number[], options?: Options): Promise<void> {
    await this.#post("retry", { offsets }, options);
  }

  /**
   * Runs `handler` on each message until the signal aborts or the client closes. A message stays
   * leased while its handler runs; it is acknowledged if that returns, and comes again if it throws.
   *
   * @throws {Refusal} When the broker will deliver no more, as after a revocation.
   */
  work(handler: Handler, options: WorkOptions = {}): Promise<void> {
    const { closed } = this.#connection;
    const signal = options.signal ? AbortSignal.any([options.signal, closed]) : closed;
    return work(this, handler, { ...options, signal });
  }

  #post<T>(action: string, json: object, options?: Options): Promise<T> {
    return this.#connection.json("POST", `${this.#path}/${action}`, { ...options, json });
  }
}

function leases(messages: Lease[]): { offsets: number[]; deliveries: number[] } {
  return {
    offsets: messages.map(({ offset }) => offset),
    deliveries: messages.map(({ delivery }) => delivery),
  };
}
