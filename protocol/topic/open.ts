import { verifySignature } from "../keys/signature.ts";
import { LIMITS } from "../limits.ts";
import type { EventCipher } from "./cipher.ts";
import { type CommitObject, decodeCommit } from "./commit.ts";
import { parseId } from "./id.ts";
import { type InspectedEvent, sourceOf } from "./inspect.ts";
import { openObject } from "./object.ts";

/** Whether the topic key and the publisher both signed the event. */
export async function verifyEvent(event: InspectedEvent): Promise<boolean> {
  const [byTopic, byPublisher] = await Promise.all([
    verifySignature(event.topicKey, event.signed, event.topicSig),
    verifySignature(event.publisherKey, event.signed, event.publisherSig),
  ]);
  return byTopic && byPublisher;
}

/**
 * Decrypts an event's commit, which refers to its body. Pass that reference to `openObject`.
 *
 * @throws {Refusal} `malformed_event` if the cipher is not the publisher's on this topic.
 */
export function openCommit(
  event: InspectedEvent,
  cipher: EventCipher,
): CommitObject & { key: Uint8Array } {
  const key = cipher.commitKey(event.seq, event.key);
  const root = { id: parseId(event.id), key };
  return { key, ...decodeCommit(openObject(root, sourceOf(event.blocks), LIMITS.requestBytes)) };
}
