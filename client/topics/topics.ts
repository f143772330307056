import { parseIdentifier } from "../../protocol/envelope/identifier.ts";
import type { Connection } from "../connection.ts";
import { TopicIntegrityError } from "./errors.ts";
import { type ReadKeys, TopicSecret } from "./secret.ts";
import { Topic, type TopicOptions } from "./topic.ts";

/**
 * The end-to-end encrypted topics of one workspace.
 *
 * @example
 * ```ts ignore
 * await using topic = await client.topics.create();
 * await topic.commit(new TextEncoder().encode("Hello"));
 * share(topic.secret.readOnly);
 * ```
 */
export class Topics {
  readonly #connection: Connection;
  readonly #workspace: string;
  readonly #open = new Set<Topic>();

  /** Live topics share the connection's one stream. */
  constructor(connection: Connection, workspace: string) {
    this.#connection = connection;
    this.#workspace = parseIdentifier(workspace, "A workspace");
  }

  /** Starts a topic. Keep its `secret.readWrite`: nothing else can open it again. */
  create(options?: TopicOptions): Promise<Topic> {
    return this.open(TopicSecret.generate(), options);
  }

  /** Opens a topic from this device's copy, offline or not, and starts to sync it. */
  async open(secret: string | TopicSecret | ReadKeys, options?: TopicOptions): Promise<Topic> {
    const keys = TopicSecret.from(secret);
    const topic = await Topic.open(this.#connection, this.#workspace, keys, options);
    this.#open.add(topic);
    topic.closed.addEventListener("abort", () => this.#open.delete(topic));
    return topic;
  }

  /** Closes every topic that is open. It rejects if an outbox in memory could not be sent. */
  async close(): Promise<void> {
    const closing = [...this.#open].map((topic) => topic.close());
    await Promise.allSettled(closing);
    await Promise.all(closing);
  }

  /**
   * Continues a topic under a new secret, to share with those who are to keep their access. Holders
   * of the old secret can neither read nor write what follows. The commits are copied with their
   * order and their files, as this credential's.
   */
  async rotate(old: Topic, options?: TopicOptions): Promise<Topic> {
    await old.sync().catch((error) => {
      // The writer who is being shut out must not be able to prevent it with a bad commit.
      if (!(error instanceof TopicIntegrityError)) throw error;
      (options?.onError ?? console.error)(error);
    });
    const next = await this.create(options);
    try {
      await copyCommits(old, next);
      await next.flush();
      return next;
    } catch (error) {
      await next.close().catch(() => {});
      throw error;
    }
  }
}

async function copyCommits(from: Topic, to: Topic): Promise<void> {
  const copies = new Map<string, string>();
  const snapshots: string[] = [];
  for (const { id, bytes, files, snapshot, parents: originals } of from.commits) {
    // A parent that is gone lives on in a snapshot, and those come first.
    const parents = originals.flatMap((parent) => copies.get(parent) ?? snapshots);
    const copy = snapshot
      ? await to.snapshot(bytes, { files, parents: [] })
      : await to.commit(bytes, { files, parents });
    copies.set(id, copy.id);
    if (snapshot) snapshots.push(copy.id);
  }
}
