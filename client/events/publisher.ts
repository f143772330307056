import { Catalog } from "../../protocol/envelope/catalog.ts";
import type { Envelope } from "../../protocol/envelope/envelope.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Signer } from "../../protocol/keys/signer.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Connection } from "../connection.ts";
import { isRetryable } from "../exchange.ts";
import { type Receipt, sendBatch } from "./batch.ts";
import { Sequence } from "./sequence.ts";

/** Small enough that signing and sending overlap, and large enough to share the cost of an fsync. */
const BATCH_ITEMS = 2000;
/** At three bytes a character, this and one envelope more still fit in a request. */
const BATCH_CHARACTERS = 2_000_000;

/** A receipt, and the envelope as it was signed. */
export interface Published<Type extends string = string> extends Receipt {
  envelope: Envelope<Type>;
}

interface Entry {
  /** A draft if `unsigned`, and otherwise the line to send. */
  text: string;
  unsigned: boolean;
  signed?: { envelope: Envelope; signer: Signer; counted?: Sequence };
  resolve(receipt: Receipt | Published): void;
  reject(error: unknown): void;
}

/**
 * Sends envelopes in the order given. One request is in flight at a time, which is what keeps the
 * order; meanwhile the next batch gathers and is signed.
 */
export class Publisher {
  readonly #connection: Connection;
  readonly #waiting = new Set<Entry>();
  #running: Promise<void> | undefined;
  #sequence: Sequence | undefined;
  #catalog: Catalog | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Numbers, signs and sends a draft. */
  publish(draft: string): Promise<Published> {
    return this.#enqueue(draft, true) as Promise<Published>;
  }

  /** Sends the text of a signed envelope, and leaves the judging of it to the broker. */
  forward(text: string): Promise<Receipt> {
    // A tab is allowed in just the places where a line break is, so the meaning cannot change.
    const line = text.trim().replace(/[\r\n]/g, "\t");
    if (line) return this.#enqueue(line, false);
    return Promise.reject(new Refusal("malformed_envelope", "The envelope is empty."));
  }

  /** Resolves when nothing is waiting for its outcome. */
  async flush(): Promise<void> {
    await this.#running;
  }

  /** The broker's event types, as they were when first needed. */
  async catalog(): Promise<Catalog> {
    return this.#catalog ??= new Catalog(
      await this.#connection.json("GET", "/v1/registry", { anonymous: true }),
    );
  }

  #enqueue(text: string, unsigned: boolean): Promise<Receipt> {
    return new Promise((resolve, reject) => {
      if (text.length > LIMITS.envelopeBytes) {
        throw new Refusal("too_large", `An envelope may have ${LIMITS.envelopeBytes} bytes.`);
      }
      this.#waiting.add({ text, unsigned, resolve, reject });
      // Those published in the same tick share a request.
      this.#running ??= Promise.resolve().then(() => this.#run());
    });
  }

  async #run(): Promise<void> {
    let sending: Promise<void> | undefined;
    while (this.#waiting.size > 0) {
      const batch = this.#take();
      try {
        await Promise.all([this.#sign(batch), sending]);
        sending = this.#send(batch);
        if (this.#waiting.size === 0) await sending;
      } catch (error) {
        // Those behind would overtake the ones that failed, and would each wait out the outage.
        for (const entry of [...batch, ...this.#waiting]) entry.reject(error);
        this.#waiting.clear();
        await sending?.catch(() => {});
        sending = this.#sequence = undefined;
      }
    }
    this.#running = undefined;
  }

  #take(): Entry[] {
    const batch: Entry[] = [];
    let characters = 0;
    for (const entry of this.#waiting) {
      this.#waiting.delete(entry);
      characters += entry.text.length;
      if (batch.push(entry) === BATCH_ITEMS || characters >= BATCH_CHARACTERS) break;
    }
    return batch;
  }

  async #sign(batch: Entry[]): Promise<void> {
    const drafts = batch.filter((entry) => entry.unsigned);
    if (drafts.length === 0) return;
    const signer = await this.#connection.signer();
    const [catalog, sequence] = await Promise.all([this.catalog(), this.#sequenceOf(signer)]);
    await Promise.all(drafts.map(async (entry) => {
      const draft: Envelope = JSON.parse(entry.text);
      const type = draft.event_type;
      const stored = !catalog.has(type) || catalog.event(type).durability !== "core";
      const counted = stored && draft.sequence === undefined ? sequence : undefined;
      draft.sequence ??= sequence.take(stored);
      draft.tenant_id = signer.tenantId;
      draft.trust_domain = signer.trustDomain;
      entry.signed = { envelope: await signer.sign(draft), signer, counted };
    }));
  }

  async #sequenceOf(signer: Signer): Promise<Sequence> {
    if (this.#sequence?.keyId === signer.keyId) return this.#sequence;
    return this.#sequence = await Sequence.resume(this.#connection, signer);
  }

  /** Settles every entry, and rejects as well if the broker could not be reached. */
  async #send(batch: Entry[], renewed = false): Promise<void> {
    const lines = batch.map(({ signed, text }) => signed ? JSON.stringify(signed.envelope) : text);
    const outcomes = await sendBatch(this.#connection, lines);
    const expired: Entry[] = [];
    for (const [at, entry] of batch.entries()) {
      const outcome = outcomes[at], { signed } = entry;
      if (!(outcome instanceof Error)) {
        entry.resolve(signed ? { ...outcome, envelope: signed.envelope } : outcome);
      } else if (
        !renewed && signed && hasExpired(outcome) && this.#connection.renew(signed.signer)
      ) {
        expired.push(entry);
      } else {
        entry.reject(outcome);
      }
    }
    for (const [at, { signed }] of [...batch.entries()].reverse()) {
      if (outcomes[at] instanceof Refusal) signed?.counted?.giveBack(signed.envelope.sequence);
    }
    if (expired.length > 0) await this.#signAgain(expired);
    const outage = outcomes.find(isRetryable);
    if (outage) throw outage;
  }

  async #signAgain(batch: Entry[]): Promise<void> {
    try {
      await this.#sign(batch);
    } catch (error) {
      for (const entry of batch) entry.reject(error);
      throw error;
    }
    await this.#send(batch, true);
  }
}

function hasExpired(error: Error): boolean {
  return error instanceof Refusal && error.code === "delegation_expired";
}
