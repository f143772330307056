/** Topic events as the broker sees them: real headers, hashes and signatures around random bytes. */
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { blockId, encodeBlockContent } from "../../protocol/topic/block.ts";
import { encodeEvent, encodeEventContent } from "../../protocol/topic/event.ts";
import { EMPTY_HEADER, encodeHeader } from "../../protocol/topic/header.ts";
import { idText } from "../../protocol/topic/id.ts";
import { sealObject } from "../../protocol/topic/object.ts";
import { inWorkspace } from "./broker.ts";
import { Key, TENANT } from "./keys.ts";

/** The sizes of the client's own commit block, and of a body that holds a few keystrokes. */
const [COMMIT_BYTES, BODY_BYTES] = [290, 60];

const publisher = new Key(TENANT, "publisher");

export function blockContent(size: number): Uint8Array {
  return encodeBlockContent({
    header: { kind: "none" },
    children: [],
    encrypted: randomBytes(size),
  });
}

/** One topic's history as it grows. */
export class History {
  readonly path: string;
  /** The raw id of each commit so far. */
  readonly ids: Uint8Array[] = [];
  readonly #key: Key;

  constructor(name: string) {
    this.#key = new Key(TENANT, name);
    this.path = `topics/${idText(this.#key.publicKey)}`;
  }

  /** @param parents Indexes of earlier commits. By default, the last. */
  commit(parents: number[] = this.ids.length > 0 ? [this.ids.length - 1] : []): Uint8Array {
    const key = randomBytes(32);
    const acks = parents.map((index) => this.ids[index]);
    const header = acks.length > 0
      ? sealObject(encodeHeader({ ...EMPTY_HEADER, acks }), key)
      : undefined;
    const [{ content }] = sealObject(randomBytes(COMMIT_BYTES), key, { header }).blocks;
    const fields = {
      topic: this.#key.publicKey,
      publisher: publisher.publicKey,
      seq: BigInt(this.ids.push(blockId(content))),
      blocks: [{ content, headerKey: header?.key }, { content: blockContent(BODY_BYTES) }],
      fileIds: [],
      key,
    };
    const signed = encodeEventContent(fields);
    const [topicSig, publisherSig] = [this.#key, publisher].map((key) => key.signBytes(signed));
    return encodeEvent({ ...fields, topicSig, publisherSig });
  }

  /** The request that publishes these events. */
  publishing(events: Uint8Array[]): Uint8Array {
    return inWorkspace("POST", `${this.path}/events`, Buffer.concat(events));
  }

  /** Requests for so many more commits, in thousands. They must be sent in order. */
  *growing(count: number, parentsOf?: (index: number) => number[]): Generator<Uint8Array> {
    for (let left = count; left > 0; left -= 1000) {
      const commit = () => this.commit(parentsOf?.(this.ids.length));
      yield this.publishing(Array.from({ length: Math.min(left, 1000) }, commit));
    }
  }
}
