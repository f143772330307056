import type { BridgeOptions } from "../actors/bridge/mod.ts";
import { Broker, type BrokerOptions } from "../actors/broker.ts";
import type { Database } from "../store/database.ts";
import { type Answered, createHandler, type Handler, type HttpOptions } from "./app.ts";

/** How long requests that are under way get to finish at shutdown. */
const DRAIN_MS = 3000;

/** A broker's options, and those of what runs around it. */
export interface ServiceOptions extends BrokerOptions, HttpOptions {
  /** Bridge to NATS JetStream. */
  nats?: BridgeOptions;
  /** Keep Prometheus metrics, for {@linkcode Service.metrics} to serve. */
  metrics?: boolean;
}

/** Where to listen. */
export interface ListenOptions {
  /** `127.0.0.1` by default. */
  hostname?: string;
  /** 8000 by default; 0 picks a free one. */
  port?: number;
  /** Serve HTTPS with this certificate chain and key, both as PEM text. */
  tls?: { cert: string; key: string };
}

/** A running broker behind its HTTP interface. */
export class Service implements AsyncDisposable {
  readonly broker: Broker;
  /** Answers a request, for mounting the broker in another server. */
  readonly fetch: Handler;
  /** With the option `metrics`, answers `GET /metrics`. It asks for no token. */
  readonly metrics?: Handler;
  readonly #servers: Deno.HttpServer[] = [];
  #closed?: Promise<void>;

  private constructor(broker: Broker, handler: Handler, metrics?: Handler) {
    this.broker = broker;
    this.fetch = handler;
    this.metrics = metrics;
  }

  /** Starts a broker, which from then on owns the database. */
  static async open(database: Database, options: ServiceOptions = {}): Promise<Service> {
    const broker = await Broker.open(database, options);
    try {
      if (options.nats) {
        const { openBridge } = await import("../actors/bridge/mod.ts");
        broker.extensions.push(await openBridge(broker, options.nats));
      }
      const metrics = options.metrics
        ? new (await import("./metrics.ts")).Metrics(broker)
        : undefined;
      // `console` has a `debug` too, and must not get every request unless it was asked for.
      const { log } = options;
      const observe = (metrics || log?.debug) && ((answered: Answered) => {
        metrics?.count(answered);
        const { route, status, refusals: [code], seconds } = answered;
        log?.debug?.("Answered", { route, status, code, ms: Math.round(seconds * 1e4) / 10 });
      });
      return new Service(broker, await createHandler(broker, options, observe), metrics?.fetch);
    } catch (error) {
      await broker.close();
      throw error;
    }
  }

  /** Serves the broker, or another handler such as `metrics`, until `close`. Returns the URL. */
  listen(options: ListenOptions = {}, handler: Handler = this.fetch): string {
    const { hostname = "127.0.0.1", port = 8000, tls } = options;
    const server = Deno.serve({ hostname, port, ...tls, onListen() {} }, handler);
    this.#servers.push(server);
    const host = hostname.includes(":") ? `[${hostname}]` : hostname;
    return `${tls ? "https" : "http"}://${host}:${server.addr.port}`;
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
