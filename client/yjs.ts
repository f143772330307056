/**
 * A Yjs provider over an end-to-end encrypted topic. It is an entry of its own, so that only those
 * who use it need `yjs`.
 *
 * @module
 */
import { ObservableV2 } from "lib0/observable";
import * as Y from "yjs";
import type {
  Commit,
  Topic,
  TopicOptions,
  Topics,
  TopicSecret,
  TopicStatus,
} from "./topics/mod.ts";

/** About what an event costs beyond its content. */
const EVENT_OVERHEAD_BYTES = 700;

/** The update of a document that holds nothing. */
const EMPTY_UPDATE_BYTES = 2;

/** Options for a {@link CountersignProvider}. */
export interface ProviderOptions extends Pick<TopicOptions, "storage" | "maxCommitBytes"> {
  /** Edits this close to the first of a burst become one commit: 100 ms by default. */
  mergeMs?: number;
  /** The fewest commits between snapshots: 200 by default. `Infinity` keeps all history. */
  snapshotAfter?: number;
}

/** How far the latest local edit has come. */
export type Saved = "nowhere" | "device" | "broker";

/** What a {@link CountersignProvider} emits. `status`, `sync` and `synced` are as in y-websocket. */
export type ProviderEvents = {
  status(event: { status: "connecting" | "connected" | "disconnected" }): void;
  sync(synced: boolean): void;
  synced(synced: boolean): void;
  saved(where: Saved): void;
  /** With no listener, errors go to the console. */
  error(error: Error): void;
};

/**
 * Keeps a `Y.Doc` in a topic. With a read-only secret, local edits stay local.
 *
 * @example
 * ```ts ignore
 * const provider = new CountersignProvider(client, secret, doc);
 * provider.on("synced", () => console.log(doc.getText().toString()));
 * ```
 */
export class CountersignProvider extends ObservableV2<ProviderEvents> {
  readonly doc: Y.Doc;
  /** Resolves once the document holds this device's own copy, offline or not. */
  readonly loaded: Promise<Topic>;
  readonly #mergeMs: number;
  readonly #snapshotAfter: number;
  #status: TopicStatus = { connection: "offline", synced: false, unsent: 0 };
  #saved: Saved = "broker";
  #burst: Uint8Array[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #saving: Promise<void> = Promise.resolve();
  #sinceSnapshot = { commits: 0, bytes: 0, snapshotBytes: 0 };
  #destroyed: Promise<void> | undefined;

  constructor(
    client: { topics: Topics },
    secret: string | TopicSecret,
    doc: Y.Doc,
    { mergeMs = 100, snapshotAfter = 200, ...options }: ProviderOptions = {},
  ) {
    super();
    this.doc = doc;
    this.#mergeMs = mergeMs;
    this.#snapshotAfter = snapshotAfter;
    const before = Y.encodeStateAsUpdate(doc);
    doc.on("update", this.#onUpdate);
    doc.on("destroy", this.#onDestroy);
    // A page that is hidden may never run again.
    globalThis.document?.addEventListener("visibilitychange", this.#saveSoon);
    this.loaded = client.topics
      .open(secret, { ...options, onStatus: this.#onStatus, onError: this.#onError })
      .then((topic) => {
        if (isNews(before, topic.commits)) this.#onUpdate(before, undefined);
        Y.transact(doc, () => topic.subscribe(this.#apply), this, false);
        return topic;
      });
    this.loaded.catch(this.#onError);
  }

  /** Whether the document has caught up with the broker. */
  get synced(): boolean {
    return this.#status.synced;
  }

  get saved(): Saved {
    return this.#saved;
  }

  /** Resolves once the broker has every edit made so far. */
  async flush(options?: { signal?: AbortSignal }): Promise<void> {
    const topic = await this.loaded;
    await this.#save();
    await topic.flush(options);
  }

  /** Saves the last edits, and stops. The document stays as it is. */
  override destroy(): Promise<void> {
    this.doc.off("update", this.#onUpdate);
    this.doc.off("destroy", this.#onDestroy);
    globalThis.document?.removeEventListener("visibilitychange", this.#saveSoon);
    return this.#destroyed ??= this.loaded
      .then((topic) => this.#save().finally(() => topic.close()), () => {})
      .catch(this.#onError)
      .finally(() => super.destroy());
  }

  readonly #onDestroy = (): void => void this.destroy();

  readonly #onUpdate = (update: Uint8Array, origin: unknown): void => {
    if (origin === this) return;
    this.#burst.push(update);
    this.#timer ??= setTimeout(this.#saveSoon, this.#mergeMs);
    this.#announceSaved();
  };

  readonly #apply = ({ bytes, snapshot }: Commit): void => {
    if (snapshot) this.#sinceSnapshot = { commits: 0, bytes: 0, snapshotBytes: bytes.length };
    else {
      this.#sinceSnapshot.commits++;
      this.#sinceSnapshot.bytes += bytes.length + EVENT_OVERHEAD_BYTES;
    }
    try {
      Y.applyUpdate(this.doc, bytes, this);
    } catch (error) {
      this.#onError(error as Error);
    }
  };

  readonly #saveSoon = (): void => void this.#save().catch(this.#onError);

  /** One save at a time, so that edits made during a slow one are merged too. */
  #save(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#saving = this.#saving.catch(() => {}).then(() => this.#commitBurst());
  }

  async #commitBurst(): Promise<void> {
    const topic = await this.loaded;
    const count = this.#burst.length;
    if (count === 0 || !topic.secret.writable) return;
    await topic.commit(merge(this.#burst));
    this.#burst.splice(0, count);
    this.#announceSaved();
    // Waiting until the commits outweigh the last snapshot keeps the total cost linear.
    const { commits, bytes, snapshotBytes } = this.#sinceSnapshot;
    const due = commits >= this.#snapshotAfter && bytes >= snapshotBytes;
    if (due && this.synced) await topic.snapshot(Y.encodeStateAsUpdate(this.doc));
  }

  readonly #onStatus = (status: TopicStatus): void => {
    const { connection, synced } = this.#status;
    this.#status = status;
    if (status.connection !== connection) {
      const named = status.connection === "offline" ? "disconnected" : status.connection;
      this.emit("status", [{ status: named }]);
    }
    if (status.synced !== synced) {
      this.emit("synced", [status.synced]);
      this.emit("sync", [status.synced]);
    }
    this.#announceSaved();
  };

  #announceSaved(): void {
    const where = this.#burst.length > 0
      ? "nowhere"
      : this.#status.unsent > 0
      ? "device"
      : "broker";
    if (where !== this.#saved) this.emit("saved", [this.#saved = where]);
  }

  readonly #onError = (error: Error): void => {
    if (this._observers.get("error")?.size) this.emit("error", [error]);
    else console.error(error);
  };
}

/** `Y.mergeUpdates` is quadratic in the number of updates, so long bursts are merged by halves. */
function merge(updates: Uint8Array[]): Uint8Array {
  if (updates.length <= 32) return Y.mergeUpdates(updates);
  const half = updates.length >> 1;
  return Y.mergeUpdates([merge(updates.slice(0, half)), merge(updates.slice(half))]);
}

/** Whether a document that was not empty at the start holds anything that the commits lack. */
function isNews(update: Uint8Array, commits: Commit[]): boolean {
  if (update.length <= EMPTY_UPDATE_BYTES) return false;
  const stored = new Y.Doc();
  for (const { bytes } of commits) Y.applyUpdate(stored, bytes);
  return !Y.snapshotContainsUpdate(Y.snapshot(stored), update);
}
