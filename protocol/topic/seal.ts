import { blake3 } from "@noble/hashes/blake3.js";
import { type BranchSecrets, convergenceKey, EventCipher } from "./cipher.ts";
import { encodeCommit, encodeCommitContent, TIMESTAMP_EPOCH_MS } from "./commit.ts";
import { encodeEvent, encodeEventContent, type EventContent } from "./event.ts";
import { EMPTY_HEADER, encodeHeader } from "./header.ts";
import type { ObjectRef } from "./id.ts";
import { type SealedObject, sealObject } from "./object.ts";

/** What it takes to write to a topic. */
export interface TopicKeys extends BranchSecrets {
  /** The public half of `privateKey`, which is the topic's id. */
  topic: Uint8Array;
  privateKey: CryptoKey;
}

/** A commit to seal. */
export interface CommitDraft {
  parents: ObjectRef[];
  body: SealedObject;
  /** The body's blocks are uploaded ahead, like a file's, and stay out of the event. */
  detached?: boolean;
  files?: ObjectRef[];
  metadata?: Uint8Array;
}

/**
 * Seals events as one publisher. The publisher's key is made here and cannot be exported, and `seq`
 * only counts up, so no copy of a device's state can ever repeat a (key, nonce) pair.
 */
export class Sealer {
  /** The publisher's public key. */
  readonly publisher: Uint8Array;
  readonly #privateKey: CryptoKey;
  readonly #keys: TopicKeys;
  readonly #cipher: EventCipher;
  readonly #convergenceKey: Uint8Array;
  #seq = 0n;

  private constructor(keys: TopicKeys, publisher: Uint8Array, privateKey: CryptoKey) {
    this.publisher = publisher;
    this.#privateKey = privateKey;
    this.#keys = keys;
    this.#cipher = new EventCipher(keys, publisher);
    this.#convergenceKey = convergenceKey(keys.repoId, keys.branchSecret);
  }

  /** A new publisher for the topic. */
  static async create(keys: TopicKeys): Promise<Sealer> {
    const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign"]) as CryptoKeyPair;
    const publisher = new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey));
    return new Sealer(keys, publisher, pair.privateKey);
  }

  /** The `seq` that the next event will have. */
  get nextSeq(): bigint {
    return this.#seq + 1n;
  }

  /** The encoded event of a commit. */
  async commit(draft: CommitDraft): Promise<Uint8Array<ArrayBuffer>> {
    const seq = ++this.#seq;
    const { parents, body, detached, metadata = new Uint8Array() } = draft;
    const files = [...draft.files ?? [], ...detached ? [body] : []];
    const fileIds = files.map(({ id }) => id);
    const header = parents.length + files.length === 0 ? undefined : sealObject(
      encodeHeader({ ...EMPTY_HEADER, acks: parents.map(({ id }) => id), files: fileIds }),
      this.#convergenceKey,
    );
    const content = {
      author: blake3(this.publisher),
      branch: this.#keys.branchId,
      perms: [],
      headerKeys: header && { deps: [], acks: parents.map(({ key }) => key), nacks: [], files },
      quorum: 0,
      timestamp: Math.max(0, Math.floor((Date.now() - TIMESTAMP_EPOCH_MS) / 60_000)),
      metadata,
      body,
    };
    const signature = await sign(this.#privateKey, encodeCommitContent(content));
    const commit = sealObject(encodeCommit({ ...content, signature }), this.#convergenceKey, {
      header,
    });
    const blocks = [...commit.blocks, ...detached ? [] : body.blocks]
      .map(({ content }, i) => ({ content, headerKey: i === 0 ? header?.key : undefined }));
    return this.#event({ seq, blocks, fileIds, key: this.#cipher.commitKey(seq, commit.key) });
  }

  /** The encoded event of a certificate refresh. */
  certificate(certificate: ObjectRef): Promise<Uint8Array<ArrayBuffer>> {
    const seq = ++this.#seq;
    const key = this.#cipher.sealCertificate(seq, certificate);
    return this.#event({ seq, blocks: [], fileIds: [], key });
  }

  async #event(fields: Omit<EventContent, "topic" | "publisher">) {
    const content = { topic: this.#keys.topic, publisher: this.publisher, ...fields };
    const signed = encodeEventContent(content);
    const [topicSig, publisherSig] = await Promise.all([
      sign(this.#keys.privateKey, signed),
      sign(this.#privateKey, signed),
    ]);
    return encodeEvent({ ...content, topicSig, publisherSig });
  }
}

/** An Ed25519 signature. */
export async function sign(key: CryptoKey, message: Uint8Array): Promise<Uint8Array> {
  return new Uint8Array(await crypto.subtle.sign("Ed25519", key, message as BufferSource));
}
