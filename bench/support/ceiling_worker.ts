import { blake3 } from "@noble/hashes/blake3.js";
import { requireSignature } from "../../actors/verifier/ed25519.ts";
import { decodeEvent, signedPart } from "../../protocol/topic/event.ts";
import { answer } from "../../store/thread.ts";
import { isSigned } from "../gateway/verify.ts";

const WORK = {
  envelope(text: string) {
    if (!isSigned(JSON.parse(text))) throw new Error("A signature is wrong.");
  },
  topicEvent(bytes: Uint8Array) {
    const { topic, topicSig, publisher, publisherSig } = decodeEvent(bytes);
    requireSignature(topicSig, signedPart(bytes), topic, "the topic");
    requireSignature(publisherSig, signedPart(bytes), publisher, "the publisher");
  },
  block: blake3,
};

/** The inputs, and what to do with each. The answer is the seconds that it took. */
export interface CeilingJob {
  work: keyof typeof WORK;
  inputs: (string | Uint8Array)[];
}

answer(({ work, inputs }: CeilingJob) => {
  const start = performance.now();
  for (const input of inputs) WORK[work](input as never);
  return { value: (performance.now() - start) / 1000 };
});
