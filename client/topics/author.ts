import type { Reader, Writer } from "../../protocol/bare.ts";
import { signingBytes } from "../../protocol/json.ts";
import { base64url, keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import { parseSignature, verifySignature } from "../../protocol/keys/signature.ts";
import type { Signer } from "../../protocol/keys/signer.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { TopicIntegrityError } from "./errors.ts";

/** The credential that wrote a commit. Only the topic's readers learn it from the commit. */
export interface Author {
  keyId: string;
  /** In base64url. */
  publicKey: string;
}

/** A credential's signed word that a publisher key, which lasts one run, writes in its name. */
export interface AuthorClaim {
  publicKey: Uint8Array;
  chain: readonly string[];
  signature: Uint8Array;
}

const KIND = "topic_author";

export async function claimPublisher(
  signer: Signer,
  topic: string,
  publisher: string,
): Promise<AuthorClaim> {
  const { signature } = await signer.sign({ kind: KIND, topic, publisher });
  return {
    publicKey: parsePublicKey(signer.publicKey),
    chain: signer.chain,
    signature: parseSignature(signature),
  };
}

/** @throws {TopicIntegrityError} If the claim was made for another publisher, or not at all. */
export async function verifyClaim(
  { publicKey, chain, signature }: AuthorClaim,
  topic: string,
  publisher: string,
): Promise<Author> {
  const keyId = keyIdOf(publicKey);
  const claim = { kind: KIND, topic, publisher, signer_key_id: keyId, delegation_chain: chain };
  if (!await verifySignature(publicKey, signingBytes(claim), signature)) {
    const message = `Publisher ${publisher} names ${keyId} as its author, who did not sign for it.`;
    throw new TopicIntegrityError("invalid_signature", message);
  }
  return { keyId, publicKey: base64url(publicKey) };
}

export function readClaim(reader: Reader): AuthorClaim {
  return {
    publicKey: reader.fixed(32),
    chain: reader.list(() => reader.string(), LIMITS.chainDepth),
    signature: reader.fixed(64),
  };
}

export function writeClaim(writer: Writer, { publicKey, chain, signature }: AuthorClaim): void {
  writer.fixed(publicKey).list(chain, (_, id) => writer.string(id)).fixed(signature);
}
