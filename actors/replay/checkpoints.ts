/** A node's signed word on one point of a log, and the test of a log against it. */
import { signingBytes } from "../../protocol/json.ts";
import { base64url, keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import { parseSignature, verifySignature } from "../../protocol/keys/signature.ts";
import type { Label } from "../../protocol/log/archive.ts";
import { formatTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import { epochAt, type Head, readHead } from "../../store/head.ts";
import { batches, keys } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { faultAt } from "../journal/replay.ts";
import type { NodeKey } from "../node_key.ts";

/** One store's copy of a log, as of a head, and the key that speaks for it. */
export interface Source {
  view: View;
  head: Head;
  node: NodeKey;
  now: number;
}

/** Who signed a checkpoint or a snapshot. */
export interface Witness {
  key_id: string;
  /** Whether the log records it as a node's key. A follower's is not recorded. */
  recorded: boolean;
}

/** Signs a word on the batch that ends at an offset. */
export async function signWord<const Word extends { offset: number }>(
  { view, head, node }: Source,
  word: Word,
) {
  const { offset } = word;
  const recorded = (await view.rows(keys).get(node.keyId))?.node_offset ?? Infinity;
  const hash = offset === head.offset ? head.hash : (await view.rows(batches).get(offset))?.hash;
  if (!hash) throw new Refusal("unavailable", `No batch ends at ${offset} any more; try again.`);
  return node.sign({
    ...word,
    tenant_id: view.tenant,
    events_hash: hash,
    ...recorded > offset && { signer_public_key: base64url(node.publicKey) },
  });
}

export function signCheckpoint(source: Source, offset: number): Promise<Label<"checkpoint">> {
  const [epoch, created_at] = [epochAt(source.head, offset), formatTime(source.now)];
  return signWord(source, { kind: "checkpoint", offset, epoch, created_at });
}

/** @throws {Refusal} With the word's offset, unless its signature is good. */
export async function witnessOf(
  view: View,
  word: Label<"checkpoint" | "snapshot">,
): Promise<Witness> {
  const { signer_key_id: keyId, kind, offset } = word;
  const known = await view.rows(keys).get(keyId);
  const recorded = !!known?.node_offset;
  try {
    const text = recorded ? known.public_key : word.signer_public_key;
    if (!text || keyIdOf(parsePublicKey(text)) !== keyId) {
      throw new Refusal("invalid_signature", `The ${kind}'s signer is not a node of this log.`);
    }
    const signature = parseSignature(word.signature);
    if (!await verifySignature(parsePublicKey(text), signingBytes(word), signature)) {
      throw new Refusal("invalid_signature", `The signature of the ${kind} does not match it.`);
    }
  } catch (error) {
    throw error instanceof Refusal ? faultAt(offset, error) : error;
  }
  return { key_id: keyId, recorded };
}

/**
 * Proves that a stored log extends each checkpoint, and says who signed them, oldest first.
 *
 * @throws {Refusal} With the offset of the oldest that it does not extend.
 */
export async function requireExtends(
  view: View,
  checkpoints: readonly Label<"checkpoint">[],
): Promise<(Witness & { offset: number })[]> {
  const head = await readHead(view.reader, view.tenant);
  const proved = [];
  for (const checkpoint of checkpoints.toSorted((a, b) => a.offset - b.offset)) {
    const { offset, epoch, events_hash } = checkpoint;
    const fork = head.forks[epoch - 1];
    if (offset > fork) {
      throw faultAt(fork + 1, `A promotion abandoned what a checkpoint covers, up to ${offset}.`);
    }
    if (offset > head.offset) {
      throw faultAt(head.offset + 1, `The log is truncated: a checkpoint covers up to ${offset}.`);
    }
    if (offset < head.horizon) {
      const why = "Retention has removed the batch that a checkpoint names; use a later one.";
      throw faultAt(offset, new Refusal("offset_gone", why));
    }
    if ((await view.rows(batches).get(offset))?.hash !== events_hash) {
      const from: number = (proved.at(-1)?.offset ?? 0) + 1;
      throw faultAt(
        offset,
        `The log does not match a checkpoint: history was rewritten between ${from} and here.`,
      );
    }
    proved.push({ offset, ...await witnessOf(view, checkpoint) });
  }
  return proved;
}
