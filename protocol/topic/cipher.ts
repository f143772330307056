import { chacha20 } from "@noble/ciphers/chacha.js";
import { blake3 } from "@noble/hashes/blake3.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { decodeWith, encodeWith } from "../bare.ts";
import { type ObjectRef, readRef, writeRef } from "./id.ts";

/** What lets a reader decrypt a topic's events. Each field has 32 bytes. */
export interface BranchSecrets {
  repoId: Uint8Array;
  branchId: Uint8Array;
  branchSecret: Uint8Array;
}

const ZERO_NONCE = new Uint8Array(12);

/** BLAKE3's key derivation over the parts, joined. */
export function deriveKey(context: string, ...parts: Uint8Array[]): Uint8Array {
  return blake3(concatBytes(...parts), { context: utf8ToBytes(context) });
}

/** The key under which equal content in one store becomes equal blocks. */
export function convergenceKey(storeId: Uint8Array, storeSecret: Uint8Array): Uint8Array {
  return deriveKey("NextGraph Data BLAKE3 key", storeId, storeSecret);
}

/** Encrypts or decrypts a block. Its key depends on its content, so the nonce can be zero. */
export function cipherBlock(key: Uint8Array, bytes: Uint8Array): Uint8Array {
  return chacha20(key, ZERO_NONCE, bytes);
}

/** Encrypts and decrypts the `key` field of one publisher's events, with `seq` as the nonce. */
export class EventCipher {
  readonly #commitKey: Uint8Array;
  readonly #certificateKey: Uint8Array;

  constructor({ repoId, branchId, branchSecret }: BranchSecrets, publisher: Uint8Array) {
    const material = [repoId, branchId, branchSecret, publisher];
    this.#commitKey = deriveKey("NextGraph Event Commit ObjectKey ChaCha20 key", ...material);
    this.#certificateKey = deriveKey(
      "NextGraph Event Certificate ObjectRef ChaCha20 key",
      ...material,
    );
  }

  /** Encrypts a commit's key, or decrypts it: the two are one operation. */
  commitKey(seq: bigint, key: Uint8Array): Uint8Array {
    return chacha20(this.#commitKey, nonce(seq), key);
  }

  sealCertificate(seq: bigint, certificate: ObjectRef): Uint8Array {
    const encoded = encodeWith((writer) => writeRef(writer, certificate));
    return chacha20(this.#certificateKey, nonce(seq), encoded);
  }

  openCertificate(seq: bigint, sealed: Uint8Array): ObjectRef {
    return decodeWith(chacha20(this.#certificateKey, nonce(seq), sealed), readRef);
  }
}

function nonce(seq: bigint): Uint8Array {
  return encodeWith((writer) => writer.u64(seq).u32(0));
}
