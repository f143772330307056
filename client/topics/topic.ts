import type { Connection } from "../connection.ts";
import type { SubscriptionStatus } from "../subscriptions.ts";
import type { Commit, Ref } from "./commit.ts";
import { type CommitOptions, Committer } from "./committer.ts";
import { type Download, download, type DownloadOptions } from "./download.ts";
import { indexedDbStorage } from "./indexed_db.ts";
import { Opener } from "./opener.ts";
import { Receiver } from "./receiver.ts";
import { RemoteTopic } from "./remote.ts";
import { Replica } from "./replica.ts";
import type { TopicSecret } from "./secret.ts";
import { Sender } from "./sender.ts";
import type { TopicStorage } from "./storage.ts";
import { type FileSource, upload, type UploadOptions } from "./upload.ts";

/** A commit is held in memory whole, and a few blocks can stand for a vast one. */
const DEFAULT_MAX_COMMIT_BYTES = 256 * 1024 * 1024;

/** How a topic stands with the broker. */
export interface TopicStatus {
  /** Of the live subscription. Without one, `offline`. */
  connection: SubscriptionStatus;
  /** Whether the subscription has caught up since it last connected. */
  synced: boolean;
  /** Events in the outbox. */
  unsent: number;
}

/** Options for opening a topic. */
export interface TopicOptions {
  /** Where commits and the outbox are kept: IndexedDB in a browser, and elsewhere only memory. */
  storage?: TopicStorage | "memory";
  /** With `false`, others' commits arrive only on {@link Topic.sync}. */
  live?: boolean;
  /** The largest commit to write or read: 256 MiB by default. Files have no limit. */
  maxCommitBytes?: number;
  onStatus?(status: TopicStatus): void;
  /** Told of each certificate refresh, in the broker's order. */
  onCertificate?(certificate: Ref): void;
  /** Told of a failure in the background, such as a refusal. By default, `console.error`. */
  onError?(error: Error): void;
}

interface Cancellable {
  signal?: AbortSignal;
}

/** An end-to-end encrypted history of commits. It works offline, and syncs when it can. */
export class Topic implements AsyncDisposable {
  /** Its `readOnly` and `readWrite` are the texts to share. */
  readonly secret: TopicSecret;
  readonly #options: TopicOptions;
  readonly #storage: TopicStorage | undefined;
  readonly #remote: RemoteTopic;
  readonly #replica: Replica;
  readonly #committer: Committer;
  readonly #sender: Sender;
  readonly #receiver: Receiver;
  readonly #listeners = new Set<(commit: Commit) => void>();
  readonly #writes = new Set<Promise<unknown>>();
  readonly #stop = new AbortController();
  readonly #stopped: AbortSignal;
  #status: TopicStatus = { connection: "offline", synced: false, unsent: 0 };
  #certificate: Ref | undefined;
  #lastError: unknown;
  #closing: Promise<void> | undefined;

  private constructor(
    connection: Connection,
    workspace: string,
    secret: TopicSecret,
    options: TopicOptions,
  ) {
    const { maxCommitBytes = DEFAULT_MAX_COMMIT_BYTES } = options;
    const { storage = "indexedDB" in globalThis ? indexedDbStorage() : "memory" } = options;
    this.secret = secret;
    this.#options = options;
    this.#storage = storage === "memory" ? undefined : storage;
    this.#stopped = AbortSignal.any([this.#stop.signal, connection.closed]);
    this.#remote = new RemoteTopic(connection, workspace, secret);
    this.#replica = new Replica(new Opener(secret, maxCommitBytes), secret.writable, {
      commit: (commit) => [...this.#listeners].forEach((listener) => this.#tell(listener, commit)),
      certificate: (ref) => this.#tell(options.onCertificate, this.#certificate = ref),
      outboxChanged: () => {
        this.#update({ unsent: this.#replica.outbox.size });
        void this.#sender.start();
      },
      error: this.#report,
    });
    this.#committer = new Committer(
      secret,
      this.#replica,
      () => connection.signer(),
      maxCommitBytes,
    );
    this.#sender = new Sender(this.#replica, this.#remote, this.#stopped, this.#report);
    this.#receiver = new Receiver(this.#replica, this.#remote);
  }

  /** Resolves once this device's own copy is loaded, without waiting for the broker. */
  static async open(
    connection: Connection,
    workspace: string,
    secret: TopicSecret,
    options: TopicOptions = {},
  ): Promise<Topic> {
    const topic = new Topic(connection, workspace, secret, options);
    try {
      if (topic.#storage) await topic.#replica.load(topic.#storage, `${workspace}/${secret.id}`);
    } catch (error) {
      await topic.close();
      throw error;
    }
    if (options.live ?? true) void topic.#follow();
    return topic;
  }

  get id(): string {
    return this.secret.id;
  }

  /** The commits that no other follows. */
  get heads(): string[] {
    return this.#replica.history.heads.map(({ commit }) => commit.id);
  }

  /** What a reader needs: the snapshots that none has replaced, then the other commits in causal order. */
  get commits(): Commit[] {
    return this.#replica.history.entries.map(({ commit }) => commit);
  }

  get status(): TopicStatus {
    return this.#status;
  }

  /** Aborts when the topic, or its connection, is closed. */
  get closed(): AbortSignal {
    return this.#stopped;
  }

  /** From the latest certificate refresh. */
  get certificate(): Ref | undefined {
    return this.#certificate;
  }

  /**
   * Calls `listener` at once with each of {@link Topic.commits}, and then with every new commit,
   * this device's own included. Returns the function that stops it.
   */
  subscribe(listener: (commit: Commit) => void): () => void {
    const own = (commit: Commit) => listener(commit);
    this.commits.forEach(own);
    this.#listeners.add(own);
    return () => void this.#listeners.delete(own);
  }

  /** Resolves once the commit is stored on this device. It is sent in the background. */
  commit(bytes: Uint8Array, options: CommitOptions = {}): Promise<Commit> {
    return this.#write(() => this.#committer.commit(bytes, false, options));
  }

  /**
   * Commits a state that stands for every commit delivered so far, and has the broker hide those,
   * so that a new device fetches the snapshot and what followed. Concurrent commits stay.
   */
  snapshot(bytes: Uint8Array, options: CommitOptions = {}): Promise<Commit> {
    return this.#write(() => this.#committer.commit(bytes, true, options));
  }

  /** Tells the topic's readers of a new certificate. */
  refreshCertificate(certificate: Ref): Promise<void> {
    return this.#write(() => this.#committer.certificate(certificate));
  }

  /** Resolves once the broker has acknowledged all that was committed here. */
  async flush({ signal }: Cancellable = {}): Promise<void> {
    await Promise.allSettled(this.#writes);
    await this.#sender.flush({ signal: this.#until(signal) });
  }

  /**
   * Fetches what this device lacks, then sends what the broker lacks.
   *
   * @throws {TopicIntegrityError} If the broker changes, swaps or withholds an event.
   */
  async sync({ signal }: Cancellable = {}): Promise<void> {
    await this.#receiver.catchUp({ signal: this.#until(signal) });
    await this.flush({ signal });
  }

  /**
   * Encrypts a file and sends it, for a commit to name among its `files`. Blocks that the broker
   * has are not sent again, so repeating an upload that broke off resumes it.
   */
  async upload(source: FileSource, options: UploadOptions = {}): Promise<Ref> {
    this.secret.assertWritable();
    const patient = { ...options, signal: this.#until(options.signal) };
    return await upload(this.#remote.blocks, this.secret.convergenceKey, source, patient);
  }

  /** Streams a file from the broker. */
  download(file: Ref, options: DownloadOptions = {}): Promise<Download> {
    return download(this.#remote.blocks, file, { ...options, signal: this.#until(options.signal) });
  }

  /**
   * Stops syncing. A stored outbox waits for the next run. One in memory is sent first, and this
   * rejects if it cannot be.
   */
  close(): Promise<void> {
    return this.#closing ??= (async () => {
      try {
        await (this.#storage ? Promise.allSettled(this.#writes) : this.flush());
      } finally {
        this.#stop.abort(new DOMException("The topic is closed.", "AbortError"));
        await this.#replica.close();
      }
    })();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #write<T>(begin: () => Promise<T>): Promise<T> {
    if (this.#closing) throw new TypeError("The topic is closed; open it again to commit.");
    const write = begin();
    this.#writes.add(write);
    return await write.finally(() => this.#writes.delete(write));
  }

  async #follow(): Promise<void> {
    await this.#receiver.follow({
      connection: (connection) => {
        this.#update({ connection, synced: false });
        if (connection === "connected") this.#sender.wake();
      },
      synced: () => this.#update({ synced: true }),
    }, this.#stopped).catch(this.#report);
    this.#update({ connection: "offline", synced: false });
  }

  #update(change: Partial<TopicStatus>): void {
    const before = this.#status;
    if (Object.entries(change).every(([name, value]) => Reflect.get(before, name) === value)) {
      return;
    }
    this.#tell(this.#options.onStatus, this.#status = { ...before, ...change });
  }

  /** The application's own exception must not leave a history half changed. */
  #tell<T>(listener: ((value: T) => void) | undefined, value: T): void {
    try {
      listener?.(value);
    } catch (error) {
      this.#report(error);
    }
  }

  readonly #report = (error: unknown): void => {
    if (this.#stopped.aborted || error === this.#lastError) return;
    this.#lastError = error;
    (this.#options.onError ?? console.error)(error as Error);
  };

  #until(signal: AbortSignal | undefined): AbortSignal {
    return signal ? AbortSignal.any([signal, this.#stopped]) : this.#stopped;
  }
}
