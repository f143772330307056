import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  AuthorizationError,
  connect,
  type ConnectionOptions,
  credsAuthenticator,
  type NatsConnection,
  nkeyAuthenticator,
} from "@nats-io/transport-node";
import type { Complaints } from "./complaints.ts";
import type { BridgeOptions } from "./options.ts";
import "./socket_guard.ts";

const REDIAL_MS = 500;

/**
 * Keeps one connection to NATS open. The library's own reconnection is off, since it would leave
 * requests waiting for answers that cannot come: here, all that is under way fails with its
 * connection.
 */
export class Link {
  /** Set while NATS can be reached. */
  connection?: NatsConnection;
  readonly #targets: ConnectionOptions[];
  readonly #complaints: Complaints;
  readonly #opened: (connection: NatsConnection) => void;
  readonly #stop = new AbortController();

  constructor(
    { servers, user, pass, token, creds, nkey, tls }: BridgeOptions,
    complaints: Complaints,
    opened: (connection: NatsConnection) => void,
  ) {
    if (servers.length === 0) throw new TypeError("nats.servers must name a server.");
    const bytes = (text: string) => new TextEncoder().encode(text);
    const authenticator = creds
      ? credsAuthenticator(bytes(creds))
      : nkey && nkeyAuthenticator(bytes(nkey));
    this.#targets = servers.map((server) => ({
      servers: server,
      user,
      pass,
      token,
      ...authenticator && { authenticator },
      ...tls && { tls: { ...tls, host: hostOf(server) } },
      name: "countersign",
      reconnect: false,
      noAsyncTraces: true,
      timeout: 5000,
      pingInterval: 5000,
    }));
    this.#complaints = complaints;
    this.#opened = opened;
  }

  /**
   * Resolves after the first attempt, whether or not NATS was there, and goes on trying.
   *
   * @throws {Error} If NATS answered that attempt, and refused the credentials.
   */
  async open(): Promise<void> {
    const first = this.#dial();
    this.#keepOpen(first);
    const cause = await first;
    if (!(cause instanceof AuthorizationError)) return;
    throw new Error(`NATS refused the broker's credentials (${cause.message}); check them.`, {
      cause,
    });
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.connection?.close();
  }

  async #keepOpen(first: Promise<unknown>): Promise<void> {
    const { signal } = this.#stop;
    for (let attempt = first;; attempt = this.#dial()) {
      const error = await attempt ?? await this.connection?.closed();
      this.connection = undefined;
      if (signal.aborted) return;
      const cause = error instanceof Error ? error.message : "the connection was closed";
      this.#complaints.warn(`NATS cannot be reached (${cause}); envelopes wait in the log.`);
      await sleep(REDIAL_MS, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
    }
  }

  /** Tries each server once, from a random one. Returns the last reason if all fail. */
  async #dial(): Promise<unknown> {
    let failure;
    const start = randomInt(this.#targets.length);
    for (const target of [...this.#targets.slice(start), ...this.#targets.slice(0, start)]) {
      try {
        const connection = await connect(target);
        if (this.#stop.signal.aborted) return await connection.close();
        this.connection = connection;
        closeWhenStale(connection);
        return this.#opened(connection);
      } catch (error) {
        failure = error;
        if (error instanceof AuthorizationError || this.#stop.signal.aborted) break;
      }
    }
    return failure;
  }
}

/** Unless it is told the host, the library checks the certificate of an IP address for "localhost". */
function hostOf(server: string): string {
  return server.replace(/^\w+:\/\/|:\d+$|[[\]]/g, "");
}

/** The library would first wait to send what it has buffered, which a frozen server never reads. */
async function closeWhenStale(connection: NatsConnection): Promise<void> {
  for await (const { type } of connection.status()) {
    if (type === "staleConnection") return await connection.close();
  }
}
