// Random writes, each in two forms: what the model is told, and the request that the broker gets.
import { Buffer } from "node:buffer";
import { canonicalJson } from "../../protocol/json.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import type { Random } from "../faults/campaign.ts";
import { Api } from "../support/api.ts";
import { createDag } from "../support/dag.ts";
import { type Commit, type Key, type Model, THREADS, type Write } from "./model.ts";

export const CONSUMER = "workspaces/ops/consumers/all";
export const CAPABILITIES = "thread.write event.read topic.write topic.refresh key.delegate".split(
  " ",
);

export type Holder = Key & { api: Api };
export type SealedCommit = Commit & { bytes: Uint8Array };

/** `record` is the body that the log must hold, and `body` the request's, if that differs. */
export type Request = Write & { by: Holder; path: string; record: Uint8Array; body?: object };

const encode = (value) => new Uint8Array(Buffer.from(canonicalJson(value)));

export class Writes {
  readonly keys: Holder[];
  readonly commits: SealedCommit[] = [];
  readonly sent: Request[] = [];
  /** The offsets that the consumer has handed out. */
  readonly delivered: number[] = [];
  readonly #dags = new Map();
  readonly #random: Random;
  readonly #model: Model;

  constructor(random: Random, model: Model, root: Holder) {
    this.#random = random;
    this.#model = model;
    this.keys = [root];
  }

  async next(now: number): Promise<Request> {
    const random = this.#random;
    const live = this.keys.filter((key) => !this.#model.denial(key, now));
    const by = random.pick(random.pick([this.keys.slice(0, 1), live, live, this.keys.slice(-8)]));
    const [envelope, commit] = [() => this.#envelope(by, now), () => this.#commit(by)];
    const retry = () => random.pick(random.pick([this.sent, this.sent.slice(-4)]));
    const request = await random.pick([
      ...[envelope, envelope, envelope, commit, commit, retry, retry, retry],
      () => this.#delegation(by, now),
      () => this.#delegation(by, now),
      () => this.#revocation(by),
      () => this.#refresh(by),
      () => this.#ack(),
    ])();
    // A worker acknowledges only what this leader gave it, and not for ever.
    const isOut = (offset) => this.delivered.includes(offset) && offset > this.#model.horizon;
    if (!request || request["offsets"]?.every(isOut) === false) return await this.next(now);
    this.sent.push(Object.assign(request, { size: request.record.length }) as Request);
    return request as Request;
  }

  async #envelope(by: Holder, now: number) {
    const random = this.#random;
    const text = `e${this.sent.length}`;
    const id = random.below(8) ? text : `e${random.below(this.sent.length + 1)}`;
    const thread = random.pick(THREADS);
    const occurredAt = now + random.pick([0, 0, 0, 0, 0, 0, -55_000, 320_000]);
    const envelope = await by.api.envelope({
      event_id: id,
      thread_id: thread,
      occurred_at: new Date(occurredAt).toISOString(),
      payload: { role: "human", text },
    });
    const record = encode(envelope);
    return { kind: "envelope", by, id, text, thread, occurredAt, path: "/v1/events", record };
  }

  async #delegation(by: Holder, now: number) {
    const random = this.#random;
    // A token cannot even name a chain of three.
    if (by.issuer?.issuer) return undefined;
    const some = (all: string[], held: string[]) =>
      (random.below(8) ? held : all).filter((_, index) => index === 0 || random.below(5));
    const key = {
      issuer: by,
      capabilities: some(CAPABILITIES, by.capabilities),
      threads: some(THREADS, by.threads),
      expiresAt: Math.min(now + random.below(90_000), by.expiresAt + random.pick([0, 0, 0, 1])),
      maxBytes: random.pick([2500, Math.min(by.maxBytes, 1e9), Math.min(by.maxBytes, 1e9)]),
    };
    const [credential, id] = [generateCredential("acme"), `d${this.sent.length}`];
    const delegation = await by.api.statement("delegation", {
      delegation_id: id,
      trust_domain: "tenant",
      public_key: credential.x,
      capabilities: key.capabilities,
      subjects: key.threads.map((thread) => by.api.subject(`thread.${thread}.>`)),
      expires_at: new Date(key.expiresAt).toISOString(),
      max_bytes: key.maxBytes,
    });
    const delegation_chain = [id, ...by.api.signer.chain];
    const api = await Api.of({ url: by.api.url, credential: { ...credential, delegation_chain } });
    this.keys.push(Object.assign(key, { api }));
    return { kind: "delegation", by, key, path: "delegations", record: encode(delegation) };
  }

  async #revocation(by: Holder) {
    const key = this.#random.pick(this.keys.slice(-6));
    if (!key.issuer) return undefined;
    const fields = { delegation_id: key.api.signer.chain[0], reason: `r${this.sent.length}` };
    const record = encode(await by.api.statement("revocation", fields));
    return { kind: "revocation", by, key, path: "revocations", record };
  }

  async #commit(by: Holder) {
    const random = this.#random;
    const dag = await this.#dags.getOrInsertComputed(random.below(2), createDag);
    const made = this.commits.filter(({ topic }) => topic === dag.path);
    const stored = made.filter((commit) => this.#model.commits.has(commit));
    const pools = [stored, stored.slice(-2), stored.slice(-2), made.slice(-2)];
    const parents = [...new Set([1, 2].map(() => random.pick(random.pick(pools))))].filter(Boolean);
    const commit = { ...await dag.commit(parents), topic: dag.path, parents, dag };
    this.commits.push(commit);
    return { kind: "commit", by, commit, path: `${dag.path}/events`, record: commit.bytes };
  }

  async #refresh(by: Holder) {
    const commit = this.#random.pick(this.commits.slice(-6));
    if (!commit) return undefined;
    const record = encode(await commit["dag"].refresh([commit]));
    return { kind: "refresh", by, commit, path: `${commit.topic}/refresh`, record };
  }

  #ack() {
    const open = this.delivered.filter((offset) => !this.#model.acknowledged.has(offset));
    const offsets = [...new Set(open)].filter(() => this.#random.below(4));
    if (offsets.length === 0) return undefined;
    const record = encode({ name: "all", offsets });
    const body = { offsets };
    return { kind: "ack", by: this.keys[0], offsets, path: `${CONSUMER}/ack`, body, record };
  }
}
