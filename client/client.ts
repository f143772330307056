import type { Catalog } from "../protocol/envelope/catalog.ts";
import type { PayloadOf } from "../protocol/envelope/envelope.ts";
import type { EventType } from "../protocol/envelope/generated/tables.ts";
import type { CommandResultPayload } from "../protocol/envelope/generated/types.ts";
import { parseIdentifier } from "../protocol/envelope/identifier.ts";
import { canonicalJson } from "../protocol/json.ts";
import type { Credential, Enrolment } from "../protocol/keys/credential.ts";
import type { Checkpoint, KeyDirectory, Signed } from "../protocol/keys/statements.ts";
import { Connection, type ConnectionOptions } from "./connection.ts";
import type { Receipt } from "./events/batch.ts";
import { type Command, command } from "./events/command.ts";
import { Consumer, type ConsumerState } from "./events/consumer.ts";
import { draft, type Fields } from "./events/draft.ts";
import * as interaction from "./events/interaction.ts";
import { type Published, Publisher } from "./events/publisher.ts";
import { follow, type FollowOptions, read, type ReadOptions } from "./events/reader.ts";
import type { AwaitOptions } from "./events/request.ts";
import type { Received } from "./events/verifier.ts";
import * as keys from "./keys.ts";
import type { EnvelopeItem } from "./subscriptions.ts";
import { Topics } from "./topics/topics.ts";

/** Options for {@link connect}. */
export interface ClientOptions extends ConnectionOptions {
  /** `default` unless given. */
  workspace?: string;
  /** Fields for every envelope that is published, such as `thread_id` and `source_agent_id`. */
  defaults?: Fields;
}

type Cancellable = { signal?: AbortSignal };

/**
 * Makes a client. It loads the credential but sends nothing, so it also works offline.
 *
 * @example
 * ```ts ignore
 * await using client = await connect({ url, credential, workspace: "ops" });
 * await client.publish("chat.message", { role: "human", text: "Hello" }, { thread_id: "t1" });
 * for await (const { envelope } of client.follow({ thread: "t1" })) console.log(envelope.payload);
 * ```
 */
export async function connect(options: ClientOptions): Promise<Client> {
  const connection = new Connection(options);
  await connection.tenant();
  return new Client(connection, options);
}

/** One key's view of one workspace. Failures are a `Refusal` or a `ConnectionError`. */
export class Client implements AsyncDisposable {
  readonly connection: Connection;
  readonly workspace: string;
  readonly defaults: Readonly<Fields>;
  /** The workspace's end-to-end encrypted topics. */
  readonly topics: Topics;
  readonly #publisher: Publisher;

  constructor(connection: Connection, options: Pick<ClientOptions, "workspace" | "defaults"> = {}) {
    this.connection = connection;
    this.workspace = parseIdentifier(options.workspace ?? "default", "workspace");
    this.defaults = { ...options.defaults };
    this.topics = new Topics(connection, this.workspace);
    this.#publisher = new Publisher(connection);
  }

  /**
   * Fills in the ids, the time, the sequence and the signature, and resolves once the envelope is
   * durable. Calls that are not awaited one by one share requests, and are stored in their order.
   */
  async publish<Type extends EventType | (string & Record<never, never>)>(
    type: Type,
    payload: PayloadOf<Type>,
    fields: Fields = {},
  ): Promise<Published<Type>> {
    const all = { ...this.defaults, ...fields };
    all.workspace_id ??= this.workspace;
    return await this.#publisher.publish(draft(type, payload, all)) as Published<Type>;
  }

  /** Sends an envelope that is already signed, by any key, in the same queue as `publish`. */
  async publishSigned(envelope: Signed | string): Promise<Receipt> {
    const text = typeof envelope === "string" ? envelope : canonicalJson(envelope);
    return await this.#publisher.forward(text);
  }

  /** Resolves when everything published so far has been accepted or has failed. */
  flush(): Promise<void> {
    return this.#publisher.flush();
  }

  /** Yields stored envelopes in order, and ends at the end of the log. */
  read(options: ReadOptions = {}): AsyncGenerator<EnvelopeItem, void> {
    return read(this.connection, { ...options, workspace: options.workspace ?? this.workspace });
  }

  /** Like `read`, but stays live, `core` events included, and resumes by itself after an outage. */
  follow(options: FollowOptions = {}): AsyncGenerator<Received, void> {
    return follow(this.connection, { ...options, workspace: options.workspace ?? this.workspace });
  }

  /** A handle on a durable consumer, which may be yet to be defined. */
  consumer(name: string): Consumer {
    return new Consumer(this.connection, this.workspace, name);
  }

  /** The consumers that this key may use. */
  async consumers(options: Cancellable = {}): Promise<ConsumerState[]> {
    const path = `workspaces/${this.workspace}/consumers`;
    return (await this.connection.json<{ consumers: ConsumerState[] }>("GET", path, options))
      .consumers;
  }

  /**
   * Sends a command and awaits its final result, be that `completed`, `failed` or `rejected`.
   *
   * @throws {DOMException} `TimeoutError` once the command has expired.
   */
  command(wanted: Command, options: AwaitOptions = {}): Promise<CommandResultPayload> {
    return command(this, wanted, options);
  }

  /** Asks in the thread, and awaits the verdict. With none in time, `allowed` is false. */
  askPermission(
    request: interaction.PermissionRequest,
    options: AwaitOptions = {},
  ): Promise<interaction.Verdict> {
    return interaction.askPermission(this, request, options);
  }

  /** Asks in the thread, and awaits the answer. With none in time, the resolution is `expired`. */
  askQuestion(
    request: interaction.QuestionRequest,
    options: AwaitOptions = {},
  ): Promise<interaction.Answer> {
    return interaction.askQuestion(this, request, options);
  }

  /** The broker's event types and their subjects. */
  catalog(): Promise<Catalog> {
    return this.#publisher.catalog();
  }

  /** Gives some of this key's rights to a new key, or to the `publicKey` given. */
  delegate(grant: keys.Grant & { publicKey: string }, options?: Cancellable): Promise<Enrolment>;
  delegate(grant: keys.Grant, options?: Cancellable): Promise<Credential>;
  delegate(grant: keys.Grant, options?: Cancellable): Promise<Enrolment> {
    return keys.delegate(this.connection, grant, options);
  }

  /** Ends a delegation or a key, and all below it. */
  revoke(target: keys.RevocationTarget, options?: Cancellable): Promise<{ offset: number }> {
    return keys.revoke(this.connection, target, options);
  }

  /** Adds a root, or as the operator creates a tenant. */
  addRoot(root: keys.NewRoot, options?: Cancellable): Promise<{ offset: number }> {
    return keys.addRoot(this.connection, root, options);
  }

  /** The tenant's roots, delegations and revocations; with `keyId`, one key's and its issuers'. */
  keys(options?: Cancellable & { keyId?: string }): Promise<KeyDirectory> {
    return keys.listKeys(this.connection, options);
  }

  /** Who the broker takes this client to be. */
  me(options?: Cancellable): Promise<keys.Caller> {
    return keys.me(this.connection, options);
  }

  /** The broker's signed word on where the log stands. */
  checkpoint(options?: Cancellable): Promise<Checkpoint> {
    return keys.checkpoint(this.connection, options);
  }

  /** Lets what was published or committed finish, then ends every reader and worker. */
  async close(): Promise<void> {
    try {
      await this.flush();
      await this.topics.close();
    } finally {
      this.connection.close();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
