import { randomBytes } from "@noble/hashes/utils.js";
import { Refusal } from "../../protocol/errors.ts";
import type { Signer } from "../../protocol/keys/signer.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { encodeTransaction } from "../../protocol/topic/commit.ts";
import { idText, type ObjectRef, parseId } from "../../protocol/topic/id.ts";
import { inspectEvent } from "../../protocol/topic/inspect.ts";
import { BLOCK_SIZE, sealObject } from "../../protocol/topic/object.ts";
import { Sealer } from "../../protocol/topic/seal.ts";
import { abortable } from "../backoff.ts";
import { type AuthorClaim, claimPublisher } from "./author.ts";
import { Chain } from "./chain.ts";
import { type Commit, type Entry, parseRef, type Ref } from "./commit.ts";
import type { Coverage } from "./coverage.ts";
import { encodeMetadata } from "./metadata.ts";
import type { Opened, Replica } from "./replica.ts";
import type { TopicSecret } from "./secret.ts";
import { Serial } from "./serial.ts";

/** A larger body is uploaded ahead of its event. */
const MAX_INLINE_BYTES = 4 * 1024 * 1024;

/** How long a commit waits for a credential that is being fetched, before it goes unsigned by one. */
const AUTHOR_WAIT_MS = 2000;

/** Options for `Topic.commit` and `Topic.snapshot`. */
export interface CommitOptions {
  /** The commits that it follows: by default, the heads. */
  parents?: readonly string[];
  /** Files from `Topic.upload`. A snapshot should name again those that are still needed. */
  files?: readonly Ref[];
}

interface Draft {
  body: Uint8Array;
  files: ObjectRef[];
  covers?: Coverage;
}

/** Seals this run's events one at a time, and hands them to the replica in that order. */
export class Committer {
  readonly #secret: TopicSecret;
  readonly #replica: Replica;
  readonly #signer: () => Promise<Signer>;
  readonly #maxBytes: number;
  readonly #convergenceKey: Uint8Array;
  readonly #sealing = new Serial();
  readonly #chain = new Chain();
  #sealer: Sealer | undefined;
  #author: AuthorClaim | undefined;
  #claiming: Promise<void> | undefined;

  constructor(
    secret: TopicSecret,
    replica: Replica,
    signer: () => Promise<Signer>,
    maxBytes: number,
  ) {
    this.#secret = secret;
    this.#replica = replica;
    this.#signer = signer;
    this.#maxBytes = maxBytes;
    this.#convergenceKey = secret.convergenceKey;
  }

  /** Parents are fixed before the first `await`: they are what the caller had seen. */
  async commit(bytes: Uint8Array, snapshot: boolean, options: CommitOptions): Promise<Commit> {
    this.#check(bytes, options);
    const { history } = this.#replica;
    const seen = options.parents
      ? history.find(options.parents)
      : history.heads.slice(0, LIMITS.knownHeads - 1);
    const draft = {
      body: encodeTransaction(bytes),
      files: (options.files ?? []).map(parseRef),
      covers: snapshot ? history.coverageOf(seen) : undefined,
    };
    // A snapshot cannot stand for commits that its caller has not been shown, so it joins no chain.
    using link = snapshot || options.parents ? undefined : this.#chain.join();
    const opened = await this.#sealing.run(async () => {
      const parents = link?.parents(seen) ?? seen;
      const opened = await this.#seal(draft, parents);
      link?.extend(opened.entry!, parents);
      return opened;
    });
    await this.#replica.keep(opened);
    return opened.entry!.commit;
  }

  async certificate(certificate: Ref): Promise<void> {
    const ref = parseRef(certificate);
    const opened = await this.#sealing.run(async () => {
      const event = await (await this.#ready()).certificate(ref);
      // Its own id is left free for the copy that comes back in the broker's order.
      const id = `unsent ${inspectEvent(event).id}`;
      return this.#replica.open({ id, event, blocks: [], unsent: true });
    });
    await this.#replica.keep(opened);
  }

  #check(bytes: Uint8Array, { parents = [], files = [] }: CommitOptions): void {
    this.#secret.assertWritable();
    if (!(bytes instanceof Uint8Array)) {
      throw new TypeError("A commit holds a Uint8Array; encode text with TextEncoder.");
    }
    if (bytes.length > this.#maxBytes) {
      const detail = `A commit holds at most ${this.#maxBytes} bytes; upload() streams any size.`;
      throw new Refusal("too_large", detail);
    }
    if (Math.max(parents.length, files.length) >= LIMITS.knownHeads) {
      const detail = `A commit names fewer than ${LIMITS.knownHeads} parents, and as many files.`;
      throw new Refusal("too_large", detail);
    }
  }

  async #seal({ body: bytes, files, covers }: Draft, parents: Entry[]): Promise<Opened> {
    const sealer = await this.#ready();
    // Equal blocks would show the broker which keystrokes are the same, so small bodies differ.
    const key = bytes.length < BLOCK_SIZE.least ? randomBytes(32) : this.#convergenceKey;
    const body = sealObject(bytes, key, { blockSize: BLOCK_SIZE.most });
    const detached = bytes.length > MAX_INLINE_BYTES;
    const event = await sealer.commit({
      parents: parents.map(({ commit, key }) => ({ id: parseId(commit.id), key })),
      metadata: encodeMetadata({
        seq: Number(sealer.nextSeq),
        time: Date.now(),
        parents: parents.map(({ stamp }) => stamp),
        covers,
        author: this.#author,
      }),
      ...{ body, detached, files },
    });
    const blocks = detached ? body.blocks.map(({ content }) => content).reverse() : [];
    return this.#replica.open({ id: inspectEvent(event).id, event, blocks, unsent: true });
  }

  async #ready(): Promise<Sealer> {
    const first = !this.#sealer;
    const sealer = this.#sealer ??= await Sealer.create(await this.#secret.writeKeys());
    if (!this.#author) this.#claiming ??= this.#claim(idText(sealer.publisher));
    if (first) {
      await abortable(this.#claiming!, AbortSignal.timeout(AUTHOR_WAIT_MS)).catch(() => {});
    }
    return sealer;
  }

  /** Writing offline matters more than a name on the commit, so failing here stops nothing. */
  async #claim(publisher: string): Promise<void> {
    try {
      this.#author = await claimPublisher(await this.#signer(), this.#secret.id, publisher);
    } catch {
      AbortSignal.timeout(AUTHOR_WAIT_MS).onabort = () => this.#claiming = undefined;
    }
  }
}
