import { Broker, type BrokerOptions } from "../actors/broker.ts";
import type { Database } from "../store/database.ts";
import { createHandler, type Handler, type HttpOptions } from "./app.ts";

/** How long requests that are under way get to finish at shutdown. */
const DRAIN_MS = 3000;

/** Where to listen. */
export interface ListenOptions {
  /** `127.0.0.1` by default. */
  hostname?: string;
  /** 8000 by default; 0 picks a free one. */
  port?: number;
}

/** A running broker behind its HTTP interface. */
export class Service implements AsyncDisposable {
  readonly broker: Broker;
  /** Answers a request, for mounting the broker in another server. */
  readonly fetch: Handler;
  readonly #servers: Deno.HttpServer[] = [];
  #closed?: Promise<void>;

  private constructor(broker: Broker, handler: Handler) {
    this.broker = broker;
    this.fetch = handler;
  }

  /** Starts a broker, which from then on owns the database. */
  static async open(
    database: Database,
    options: BrokerOptions & HttpOptions = {},
  ): Promise<Service> {
    const broker = await Broker.open(database, options);
    try {
      return new Service(broker, await createHandler(broker, options));
    } catch (error) {
      await broker.close();
      throw error;
    }
  }

  /** Serves on a port, and returns the URL. */
  listen({ hostname = "127.0.0.1", port = 8000 }: ListenOptions = {}): string {
    const options = { hostname, port, onListen() {} };
    const server = Deno.serve(options, this.fetch);
    this.#servers.push(server);
    return `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${server.addr.port}`;
  }

  /** Ends live streams, lets other requests finish for a few seconds, and closes the store. */
  close(): Promise<void> {
    return this.#closed ??= this.#close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(): Promise<void> {
    this.broker.drain();
    const late = Promise.withResolvers<void>();
    const timer = setTimeout(late.resolve, DRAIN_MS);
    await Promise.race([
      Promise.all(this.#servers.map((server) => server.shutdown())),
      late.promise,
    ]);
    clearTimeout(timer);
    await this.broker.close();
  }
}
