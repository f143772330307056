import { ed25519 } from "@noble/curves/ed25519.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, randomBytes } from "@noble/hashes/utils.js";
import { createBase58check } from "@scure/base";
import { Refusal } from "../../protocol/errors.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import { isSoundKey } from "../../protocol/keys/signature.ts";
import { type BranchSecrets, convergenceKey, deriveKey } from "../../protocol/topic/cipher.ts";
import { idText } from "../../protocol/topic/id.ts";
import type { TopicKeys } from "../../protocol/topic/seal.ts";

/** Without a checksum, a mistyped secret would open another, empty topic. */
const checked = createBase58check(sha256);

const SECRET_TEXT = /^cs(?<version>\d{1,4})(?<access>[rw])_(?<body>\w{1,300})$/;

/** What reads a topic. A topic that NextGraph wrote has four different values here. */
export interface ReadKeys extends BranchSecrets {
  /** The topic's public key. */
  topic: Uint8Array;
}

/**
 * The keys of a topic. `cs1w_…` holds a seed, from which the topic key and the read secret are
 * derived; `cs1r_…` holds the topic's id and the read secret, which do not lead back to the seed.
 */
export class TopicSecret {
  /** The topic's id. It is no secret: the broker knows it. */
  readonly id: string;
  readonly #keys: ReadKeys;
  readonly #seed: Uint8Array | undefined;

  private constructor(keys: ReadKeys, seed?: Uint8Array) {
    if (!isSoundKey(keys.topic)) throw faulty("its topic key is one that anyone can sign for");
    this.id = idText(keys.topic);
    this.#keys = keys;
    this.#seed = seed;
  }

  /** The read-write secret of a new topic. */
  static generate(): TopicSecret {
    return TopicSecret.#fromSeed(randomBytes(32));
  }

  /**
   * Reads a secret's text, or takes the keys of a topic that NextGraph wrote.
   *
   * @throws {Refusal} `bad_request`. It never quotes the secret.
   */
  static from(secret: string | ReadKeys | TopicSecret): TopicSecret {
    if (secret instanceof TopicSecret) return secret;
    if (typeof secret === "object" && secret !== null) return new TopicSecret(secret);
    const parts = SECRET_TEXT.exec(String(secret).trim())?.groups;
    if (!parts) throw faulty('it must start with "cs1w_" or "cs1r_"');
    if (parts.version !== "1") throw faulty(`version ${parts.version} needs a newer client`);
    const bytes = decodeChecked(parts.body);
    if (parts.access === "w" && bytes?.length === 32) return TopicSecret.#fromSeed(bytes);
    if (parts.access === "r" && bytes?.length === 64) {
      return new TopicSecret(ownKeys(bytes.slice(0, 32), bytes.slice(32)));
    }
    if (parts.access === "r" && bytes?.length === 128) {
      const [topic, branchSecret, repoId, branchId] = [0, 32, 64, 96]
        .map((at) => bytes.slice(at, at + 32));
      return new TopicSecret({ topic, branchSecret, repoId, branchId });
    }
    throw faulty("it is mistyped or cut short; copy it again");
  }

  static #fromSeed(seed: Uint8Array): TopicSecret {
    const topic = ed25519.getPublicKey(signingSeed(seed));
    return new TopicSecret(ownKeys(topic, deriveKey("Countersign topic read secret", seed)), seed);
  }

  /** The text that lets its holder read and write, if this secret does. */
  get readWrite(): string | undefined {
    return this.#seed && `cs1w_${checked.encode(this.#seed)}`;
  }

  /** The text that lets its holder read only. */
  get readOnly(): string {
    const { topic, branchSecret, repoId, branchId } = this.#keys;
    const own = idText(repoId) === this.id && idText(branchId) === this.id;
    return `cs1r_${
      checked.encode(concatBytes(topic, branchSecret, ...own ? [] : [repoId, branchId]))
    }`;
  }

  get writable(): boolean {
    return this.#seed !== undefined;
  }

  get readKeys(): ReadKeys {
    return this.#keys;
  }

  /** Makes equal content into equal blocks, within this topic alone. */
  get convergenceKey(): Uint8Array {
    return convergenceKey(this.#keys.repoId, this.#keys.branchSecret);
  }

  /** @throws {Refusal} `capability_missing` if the secret is read-only. */
  assertWritable(): void {
    if (this.#seed) return;
    throw new Refusal(
      "capability_missing",
      'This topic was opened with a read-only secret; writing takes the one that starts "cs1w_".',
    );
  }

  /** @throws {Refusal} `capability_missing` if the secret is read-only. */
  async writeKeys(): Promise<TopicKeys> {
    this.assertWritable();
    const [x, d] = [this.#keys.topic, signingSeed(this.#seed!)].map(base64url);
    const jwk = { kty: "OKP", crv: "Ed25519", x, d };
    const privateKey = await crypto.subtle.importKey("jwk", jwk, "Ed25519", false, ["sign"]);
    return { ...this.#keys, privateKey };
  }
}

function signingSeed(seed: Uint8Array): Uint8Array {
  return deriveKey("Countersign topic signing key", seed);
}

function ownKeys(topic: Uint8Array, branchSecret: Uint8Array): ReadKeys {
  return { topic, repoId: topic, branchId: topic, branchSecret };
}

function decodeChecked(text: string): Uint8Array | undefined {
  try {
    return checked.decode(text);
  } catch {
    return undefined;
  }
}

function faulty(why: string): Refusal {
  return new Refusal("bad_request", `This is not a topic secret: ${why}.`);
}
