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
  readonly leases = new Map<number, { until: number; delivery: number }>();
  #stream: Awaited<ReturnType<Api["subscribe"]>>;
  #heard = 0;

  constructor(model: Model) {
    this.#model = model;
  }

  async page(key: Holder, now: number) {
    const offset = this.#cursors.get(key) ?? "-1";
    const query = new URLSearchParams({ offset, meta: "1", subject: key.api.subject("thread.>") });
    const { body, headers } = await key.api.call("GET", `workspaces/ops/events?${query}`);
    const { horizon } = this.#model;
    const gone = offset !== "-1" && parseInt(offset) < horizon ? "offset_gone" : undefined;
    assert.equal(body.code, this.#model.denial(key, now, "event.read") ?? gone, "a read's verdict");
    if (body.code === "offset_gone") this.#cursors.delete(key);
    if (body.code) return;
    const expected = this.#model.read(key.threads, Math.max(parseInt(offset), horizon));
    assert.deepEqual(placed(body), expected, "a page");
    this.#cursors.set(key, headers.get("stream-next-offset"));
  }

  async all(api: Api, horizon: number) {
    const query = new URLSearchParams({ meta: "1", subject: api.subject("thread.>") });
    const items = await api.ok("GET", `workspaces/ops/events?${query}`);
    assert.deepEqual(placed(items), this.#model.read(THREADS, horizon), "all that is left");
  }

  /** The live stream must bring every envelope, once and in order. */
  async live(api: Api) {
    const offset = Math.max(this.#heard, this.#model.horizon);
    const subjects = [{ workspace: "ops", subject: api.subject("thread.>"), offset }];
    this.#stream ??= await api.subscribe({ subjects });
    for (const due = this.#model.read(THREADS, this.#heard); due.length > 0;) {
      const { type, items } = await this.#stream.next();
      assert.equal(type, "envelopes", "the live stream");
      assert.deepEqual(placed(items), due.splice(0, items.length), "the live stream");
      this.#heard = items.at(-1)?.offset ?? this.#heard;
    }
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
      !this.#model.acknowledged.has(offset) && !(this.leases.get(offset)?.until > now)
    );
    const messages = [];
    // One pull may come back short, as it passes over what was acknowledged to an earlier leader.
    for (
      let tries = 0;
      tries === 0 || tries < 500 && messages.length < Math.min(max, free.length);
      tries++
    ) {
      const rest = { max: max - messages.length };
      messages.push(...(await api.ok("POST", `${CONSUMER}/pull`, rest)).messages);
    }
    assert.equal(messages.length, Math.min(max, free.length), "a pull");
    return messages.map(({ offset, delivery }) => {
      assert.ok(free.includes(offset), "a pull");
      assert.equal(delivery, (this.leases.get(offset)?.delivery ?? 0) + 1, "a delivery's number");
      this.leases.set(offset, { until: now + ACK_WAIT_MS, delivery });
      return offset;
    });
  }
}
