// Everything that comes out of a broker, compared with the model.
import assert from "node:assert/strict";
import type { Random } from "../faults/campaign.ts";
import type { Api } from "../support/api.ts";
import { type Model, THREADS } from "./model.ts";
import { CONSUMER, type Holder, type SealedCommit } from "./writes.ts";

export const ACK_WAIT_MS = 10_000;

const placed = (items) => items.map(({ offset, envelope }) => [offset, envelope.payload.text]);
const ids = (commits) => commits.map(({ id }) => id).sort();

export class Readers {
  readonly #model: Model;
  /** Each key reads on from where it left off. */
  readonly #cursors = new Map<Holder, string>();
  readonly #leases = new Map<number, { until: number; delivery: number }>();
  #stream: Awaited<ReturnType<Api["subscribe"]>>;
  #live = { cursor: "-1", items: [] };

  constructor(model: Model) {
    this.#model = model;
  }

  async page(key: Holder, now: number) {
    const offset = this.#cursors.get(key) ?? "-1";
    const query = new URLSearchParams({ offset, meta: "1", subject: key.api.subject("thread.>") });
    const { body, headers } = await key.api.call("GET", `workspaces/ops/events?${query}`);
    assert.equal(body.code, this.#model.denial(key, now, "event.read"), "a read's verdict");
    if (body.code) return;
    const expected = this.#model.read(key.threads).filter(([at]) => at > parseInt(offset));
    assert.deepEqual(placed(body), expected, "a page");
    this.#cursors.set(key, headers.get("stream-next-offset"));
  }

  /** The live stream must have brought every envelope, once and in order. */
  async live(api: Api) {
    const wanted = {
      workspace: "ops",
      subject: api.subject("thread.>"),
      offset: this.#live.cursor,
    };
    this.#stream ??= await api.subscribe({ subjects: [wanted] });
    const expected = this.#model.read(THREADS);
    while (this.#live.items.length < expected.length) {
      const { type, items, offset } = await this.#stream.next();
      assert.equal(type, "envelopes", "the live stream");
      this.#live = { cursor: offset, items: [...this.#live.items, ...placed(items)] };
    }
    assert.deepEqual(this.#live.items, expected, "the live stream");
  }

  async hangUp() {
    await this.#stream?.[Symbol.asyncDispose]();
    this.#stream = undefined;
  }

  async topic(api: Api, topic: string, known: SealedCommit[]) {
    const model = this.#model;
    const { heads } = await api.ok("GET", topic);
    assert.deepEqual(heads.sort(), ids(model.heads(topic)), "a topic's heads");
    const events = await api.ok("POST", `${topic}/sync`, { known_heads: ids(known) });
    const expected = model.sync(topic, known.filter((commit) => model.commits.has(commit)));
    assert.deepEqual(
      events.map(({ event }) => Uint8Array.fromBase64(event, { alphabet: "base64url" })),
      (expected as SealedCommit[]).map(({ bytes }) => bytes),
      "a sync",
    );
  }

  /** A pull gives as many as it can of the messages that are neither done with nor leased. */
  async pull(api: Api, random: Random, now: number): Promise<number[]> {
    const max = 1 + random.below(8);
    const free = this.#model.read(THREADS).map(([offset]) => offset).filter((offset) =>
      !this.#model.acknowledged.has(offset) && !(this.#leases.get(offset)?.until > now)
    );
    const { messages } = await api.ok("POST", `${CONSUMER}/pull`, { max });
    assert.equal(messages.length, Math.min(max, free.length), "a pull");
    return messages.map(({ offset, delivery }) => {
      assert.ok(free.includes(offset), "a pull");
      assert.equal(delivery, (this.#leases.get(offset)?.delivery ?? 0) + 1, "a delivery's number");
      this.#leases.set(offset, { until: now + ACK_WAIT_MS, delivery });
      return offset;
    });
  }
}
