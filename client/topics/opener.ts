import { LRUCache } from "lru-cache";
import { EventCipher } from "../../protocol/topic/cipher.ts";
import { decodeTransaction, TIMESTAMP_EPOCH_MS } from "../../protocol/topic/commit.ts";
import { idText } from "../../protocol/topic/id.ts";
import { type InspectedEvent, sourceOf } from "../../protocol/topic/inspect.ts";
import { openObject, sourceOfContents } from "../../protocol/topic/object.ts";
import { openCommit, verifyEvent } from "../../protocol/topic/open.ts";
import { type Author, type AuthorClaim, verifyClaim } from "./author.ts";
import { type Entry, type Ref, refText } from "./commit.ts";
import { distrust, TopicIntegrityError } from "./errors.ts";
import { decodeMetadata } from "./metadata.ts";
import type { TopicSecret } from "./secret.ts";

/** Fetches the blocks of a body that is not in its event: at most `maxBytes` of them. */
export type BodyFetcher = (root: string, maxBytes: number) => Uint8Array[] | Promise<Uint8Array[]>;

/** Checks and decrypts one topic's events. Every failure is a {@link TopicIntegrityError}. */
export class Opener {
  readonly #secret: TopicSecret;
  readonly #maxBodyBytes: number;
  readonly #ciphers = new LRUCache<string, EventCipher>({ max: 256 });
  /** A publisher repeats its claim in every commit, since a snapshot may hide the first. */
  readonly #authors = new LRUCache<string, Promise<Author>>({ max: 256 });

  constructor(secret: TopicSecret, maxCommitBytes: number) {
    this.#secret = secret;
    // The tree's own nodes and framing count too.
    this.#maxBodyBytes = Math.ceil(maxCommitBytes * 1.05) + 4096;
  }

  /** Checks that a holder of this topic's write secret made the event. */
  async verify(event: InspectedEvent): Promise<void> {
    if (event.topic !== this.#secret.id) {
      const message = `The broker sent an event of topic ${event.topic} for ${this.#secret.id}.`;
      throw new TopicIntegrityError("wrong_topic", message);
    }
    if (!await verifyEvent(event)) {
      const message = `The broker sent event ${event.id} with a signature that does not verify.`;
      throw new TopicIntegrityError("invalid_signature", message);
    }
  }

  certificate(event: InspectedEvent): Ref {
    return distrust(() => refText(this.#cipher(event).openCertificate(event.seq, event.key)));
  }

  async commit(event: InspectedEvent, fetchBody: BodyFetcher): Promise<Entry> {
    const object = distrust(() => openCommit(event, this.#cipher(event)));
    const metadata = distrust(() => decodeMetadata(object.metadata));
    const { id, parents, publisher } = event;
    const seq = Math.min(Number(event.seq), Number.MAX_SAFE_INTEGER);
    if (metadata && (metadata.seq !== seq || metadata.parents.length !== parents.length)) {
      throw new TopicIntegrityError("malformed_event", `Commit ${id} contradicts its event.`);
    }

    const bodyId = idText(object.body.id);
    const source = event.fileIds.includes(bodyId)
      ? sourceOfContents(await fetchBody(bodyId, this.#maxBodyBytes))
      : sourceOf(event.blocks);
    const body = distrust(() => openObject(object.body, source, this.#maxBodyBytes));
    const commit = {
      id,
      parents,
      bytes: metadata ? distrust(() => decodeTransaction(body)) : body,
      snapshot: metadata?.covers !== undefined,
      files: (object.headerKeys?.files ?? []).map(refText).filter((file) => file.id !== bodyId),
      author: metadata?.author && await this.#author(metadata.author, publisher),
      publisher,
      time: new Date(metadata?.time ?? TIMESTAMP_EPOCH_MS + object.timestamp * 60_000),
    };
    const parentStamps = metadata?.parents ?? [];
    return {
      commit,
      key: object.key,
      stamp: { publisher, seq },
      parentStamps,
      covers: metadata?.covers,
    };
  }

  #cipher({ publisher, publisherKey }: InspectedEvent): EventCipher {
    let cipher = this.#ciphers.get(publisher);
    if (!cipher) {
      cipher = new EventCipher(this.#secret.readKeys, publisherKey);
      this.#ciphers.set(publisher, cipher);
    }
    return cipher;
  }

  #author(claim: AuthorClaim, publisher: string): Promise<Author> {
    const name = `${publisher} ${claim.publicKey.toHex()} ${claim.signature.toHex()}`;
    let author = this.#authors.get(name);
    if (!author) this.#authors.set(name, author = verifyClaim(claim, this.#secret.id, publisher));
    return author;
  }
}
