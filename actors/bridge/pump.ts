/** The bridge of one tenant: it follows the log, for as long as this instance holds it. */
import type { NatsConnection } from "@nats-io/transport-node";
import { readHead } from "../../store/head.ts";
import { View } from "../../store/view.ts";
import { INTEREST } from "../feed.ts";
import type { NamedRegistry } from "../registries.ts";
import { nextPage, type Outgoing } from "./backlog.ts";
import { type Hold, HOLD_MS } from "./hold.ts";
import { type Context, Sender } from "./sender.ts";
import { CollisionError, StreamError } from "./streams.ts";

/** How often a moving cursor is stored. What is sent again after a crash, NATS knows by its id. */
const SAVE_MS = 1000;

/** With nothing to do for this long, it lets go of the tenant and leaves memory. */
const IDLE_MS = 5000;

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;

export class Pump {
  readonly #context: Context;
  readonly #connection: NatsConnection;
  readonly #tenant: string;
  readonly #hold: Hold;
  readonly #sender: Sender;
  /** For the workspaces that are behind. */
  readonly #retries = new Map<string, { at: number; pauseMs: number }>();
  /** The latest time at which to store the cursors. */
  #saveBy = Infinity;

  constructor(context: Context, connection: NatsConnection, tenant: string, hold: Hold) {
    this.#context = context;
    this.#connection = connection;
    this.#tenant = tenant;
    this.#hold = hold;
    this.#sender = new Sender(context, connection);
  }

  /** Ends when it is idle, or has lost the hold or the connection, or the broker stops. */
  async run(): Promise<void> {
    const { broker, stopping } = this.#context;
    const hold = this.#hold;
    using watch = broker.feed.watch(this.#tenant, [INTEREST.log]);
    let idleAt = performance.now() + IDLE_MS;
    try {
      while (this.#mayGoOn() && (performance.now() < idleAt || hold.behind.size > 0)) {
        const moved = await this.#round();
        if (moved) {
          idleAt = performance.now() + IDLE_MS;
          this.#saveBy = Math.min(this.#saveBy, performance.now() + SAVE_MS);
        }
        if (performance.now() >= this.#saveBy || broker.clock() >= hold.savedAt + HOLD_MS / 3) {
          if (!await hold.save()) return;
          this.#saveBy = Infinity;
        }
        const pauseMs = hold.behind.size > 0 ? FIRST_RETRY_MS : SAVE_MS / 2;
        await watch.next(moved ? 0 : pauseMs, stopping);
      }
    } finally {
      await hold.save(0);
    }
  }

  #mayGoOn(): boolean {
    const { broker, stopping } = this.#context;
    return !stopping.aborted && !this.#connection.isClosed() && broker.leads(this.#tenant);
  }

  /** Sends a page of the log, and one of each workspace that is behind. Returns whether any moved. */
  async #round(): Promise<boolean> {
    const { database, registries, watermark } = this.#context.broker;
    const hold = this.#hold;
    const view = new View(database, this.#tenant);
    const head = await readHead(database, this.#tenant);
    const visible = Math.min(head.offset, await watermark.of(this.#tenant));
    const named = await registries.at(view, head);

    const { published } = hold;
    const page = visible > published ? await nextPage(view, published, visible) : undefined;
    const fresh = page?.rows.filter((row) => !hold.behind.has(row.workspace)) ?? [];
    const due = hold.behind.keys()
      .filter((workspace) => performance.now() >= (this.#retries.get(workspace)?.at ?? 0));
    const scanned = page?.scanned ?? published;
    const moved = await Promise.all([
      ...due.map((workspace) => this.#catchUp(view, named, workspace, scanned)),
      ...Map.groupBy(fresh, (row) => row.workspace).values()
        .map((rows) => this.#send(view, named, rows)),
    ]);
    hold.published = scanned;
    return scanned > published || moved.includes(true);
  }

  async #catchUp(view: View, named: NamedRegistry, workspace: string, upTo: number) {
    const cursor = this.#hold.behind.get(workspace)!;
    const { rows, scanned } = await nextPage(view, cursor.published, upTo, workspace);
    if (rows.length > 0 && !await this.#send(view, named, rows)) return false;
    this.#retries.delete(workspace);
    if (scanned === upTo) this.#hold.behind.delete(workspace);
    else this.#hold.behind.set(workspace, { published: scanned, fault: "failure" });
    return true;
  }

  /** If this fails, the workspace falls behind with a cursor of its own, and the others go on. */
  async #send(view: View, named: NamedRegistry, rows: Outgoing[]): Promise<boolean> {
    const failure = await this.#sender.send(view, named, rows);
    // A work queue cannot say how far it has got, so only the cursor prevents a late repeat.
    if (rows.some((row) => row.queued_until !== null) && !failure) this.#saveBy = 0;
    if (!failure) return true;

    const [{ workspace }] = rows;
    const { offset, error } = failure;
    const fault = error instanceof CollisionError ? "collision" : "failure";
    this.#hold.behind.set(workspace, { published: offset - 1, fault });
    const last = this.#retries.get(workspace)?.pauseMs;
    const pauseMs = last ? Math.min(2 * last, LONGEST_RETRY_MS) : FIRST_RETRY_MS;
    this.#retries.set(workspace, { at: performance.now() + pauseMs, pauseMs });
    if (this.#mayGoOn()) {
      this.#context.complaints[error instanceof StreamError ? "error" : "warn"](
        `The workspace ${workspace} of ${this.#tenant} waits for NATS: ${describe(error)}.`,
      );
    }
    return false;
  }
}

/** The library says "not enabled" whenever no server answers for a stream. */
function describe(error: unknown): string {
  const { name, message } = error as Error;
  if (name !== "JetStreamNotEnabled") return message;
  return "no stream answered, as when one has no leader or the account has no JetStream";
}
