import { encodeWith } from "../../protocol/bare.ts";
import { Refusal } from "../../protocol/errors.ts";
import { blockId, childIds, readBlock, writeBlock } from "../../protocol/topic/block.ts";
import { idText } from "../../protocol/topic/id.ts";
import { inspectBlock } from "../../protocol/topic/inspect.ts";
import type { Connection, RequestOptions } from "../connection.ts";
import { encodedValues } from "./binary_stream.ts";
import { TopicIntegrityError } from "./errors.ts";

/** Blocks in one request: at most 8 MiB, which is also what an interruption can cost. */
export const BLOCKS_PER_REQUEST = 8;

export const ACCEPT_BINARY = { Accept: "application/octet-stream" };

/** When to stop trying a request. */
export type Patience = Pick<RequestOptions, "signal" | "giveUpMs">;

/** A workspace's blocks on the broker. A block here is its encoded content. */
export class RemoteBlocks {
  readonly #connection: Connection;
  readonly #path: string;

  constructor(connection: Connection, workspace: string) {
    this.#connection = connection;
    this.#path = `workspaces/${workspace}/blocks`;
  }

  /** Sends those that the broker lacks, in order. */
  async put(contents: Uint8Array[], patience: Patience): Promise<void> {
    for (let start = 0; start < contents.length; start += BLOCKS_PER_REQUEST) {
      const group = contents.slice(start, start + BLOCKS_PER_REQUEST);
      const byId = new Map(group.map((content) => [idText(blockId(content)), content]));
      const { found } = await this.#connection.json<{ found: string[] }>(
        "POST",
        `${this.#path}/exist`,
        { json: { ids: [...byId.keys()] }, ...patience },
      );
      for (const id of found) byId.delete(id);
      if (byId.size === 0) continue;
      const body = encodeWith((writer) =>
        byId.forEach((content) => writeBlock(writer, { content }))
      );
      await this.#connection.json("POST", this.#path, { body, ...patience });
    }
  }

  /**
   * Fetches a few blocks, in the order of `ids`. Each is known by its hash, not by the broker's word.
   *
   * @throws {TopicIntegrityError} `missing_blocks` if one is absent or changed.
   */
  async get(ids: string[], patience: Patience): Promise<Uint8Array[]> {
    const wanted = new Set(ids);
    const found = new Map<string, Uint8Array>();
    const collect = async (response: Response) => {
      for await (const blocks of encodedValues(response, readBlock)) {
        for (const { id, content } of blocks.map(inspectBlock)) {
          if (!wanted.has(id)) return;
          found.set(id, content);
        }
      }
    };
    const request = { json: { ids: [...wanted] }, headers: ACCEPT_BINARY, ...patience };
    await this.#connection.read("POST", `${this.#path}/get`, collect, request).catch((error) => {
      if (!(error instanceof Refusal && error.code === "missing_blocks")) throw error;
    });
    const missing = ids.filter((id) => !found.has(id));
    if (missing.length === 0) return ids.map((id) => found.get(id)!);
    const message = `The broker lacks block ${missing[0]}, or sent other bytes in its place.`;
    throw new TopicIntegrityError("missing_blocks", message, { missing });
  }

  /** Fetches a block and all below it, each once. */
  async tree(root: string, maxBytes: number, patience: Patience): Promise<Uint8Array[]> {
    const contents: Uint8Array[] = [];
    const seen = new Set([root]);
    const unfetched = seen.values();
    for (let size = 0; contents.length < seen.size;) {
      const count = Math.min(BLOCKS_PER_REQUEST, seen.size - contents.length);
      const ids = Array.from({ length: count }, () => unfetched.next().value!);
      for (const content of await this.get(ids, patience)) {
        contents.push(content);
        size += content.length;
        for (const child of childIds(content)) seen.add(child);
      }
      if (size > maxBytes) {
        throw new TopicIntegrityError("too_large", `Object ${root} has over ${maxBytes} bytes.`);
      }
    }
    return contents;
  }
}
