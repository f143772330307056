import { signingBytes } from "../../protocol/json.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import { readEvent } from "../../protocol/topic/event.ts";
import { sign } from "../../protocol/topic/seal.ts";
import type { Connection } from "../connection.ts";
import type { SubscribeOptions, TopicLine } from "../subscriptions.ts";
import { encodedValues } from "./binary_stream.ts";
import { ACCEPT_BINARY, type Patience, RemoteBlocks } from "./blocks.ts";
import { TopicIntegrityError } from "./errors.ts";
import type { TopicSecret } from "./secret.ts";

/** One topic on the broker. */
export class RemoteTopic {
  readonly blocks: RemoteBlocks;
  readonly #connection: Connection;
  readonly #workspace: string;
  readonly #secret: TopicSecret;
  readonly #path: string;

  constructor(connection: Connection, workspace: string, secret: TopicSecret) {
    this.blocks = new RemoteBlocks(connection, workspace);
    this.#connection = connection;
    this.#workspace = workspace;
    this.#secret = secret;
    this.#path = `workspaces/${workspace}/topics/${secret.id}`;
  }

  /** Resolves once the broker has acknowledged each of the events in `body` by its id. */
  async publish(body: Uint8Array, ids: string[], patience: Patience): Promise<void> {
    const answer = await this.#connection.json<{ results?: { commit_id?: string }[] } | null>(
      "POST",
      `${this.#path}/events`,
      { body, ...patience },
    );
    const unnamed = ids.find((id, i) => answer?.results?.[i]?.commit_id !== id);
    if (unnamed) {
      throw new TopicIntegrityError("false_receipt", `The broker's receipt leaves out ${unnamed}.`);
    }
  }

  /** Asks the broker to hide the ancestors of these snapshots. */
  async refresh(heads: string[], patience: Patience): Promise<void> {
    const refresh = {
      kind: "topic_refresh",
      tenant_id: await this.#connection.tenant(),
      workspace_id: this.#workspace,
      topic: this.#secret.id,
      heads,
    };
    const { privateKey } = await this.#secret.writeKeys();
    const json = {
      ...refresh,
      signature: base64url(await sign(privateKey, signingBytes(refresh))),
    };
    await this.#connection.json("POST", `${this.#path}/refresh`, { json, ...patience });
  }

  /** The events that `knownHeads` do not reach, in groups as they arrive. */
  async *sync(knownHeads: string[], patience: Patience): AsyncGenerator<Uint8Array[]> {
    const request = { json: { known_heads: knownHeads }, headers: ACCEPT_BINARY, ...patience };
    const response = await this.#connection.request("POST", `${this.#path}/sync`, request);
    yield* encodedValues(response, readEvent);
  }

  subscribe(knownHeads: () => string[], options: SubscribeOptions): AsyncGenerator<TopicLine> {
    const wanted = { workspace: this.#workspace, topic: this.#secret.id, knownHeads };
    return this.#connection.subscriptions.topic(wanted, options);
  }
}
