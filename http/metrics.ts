/** Prometheus metrics. Every label's values come from a fixed list, and none names a tenant. */
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Broker } from "../actors/broker.ts";
import { Refusal } from "../protocol/errors.ts";
import { problem, text } from "./answers.ts";
import type { Answered, Handler } from "./app.ts";
import { storeAnswers } from "./routes/operations.ts";

/** From a read that memory answers to the longest long-poll. */
const BUCKET_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 20, 60];

const TOTALS = `SELECT count(*) AS tenants, coalesce(sum("offset"), 0) AS records,
  (SELECT coalesce(max(t."offset" - f."offset"), 0)
   FROM followers f JOIN tenants t ON t.tenant = f.tenant) AS lag,
  (SELECT coalesce(max(t."offset" - b.published), 0)
   FROM bridges b JOIN tenants t ON t.tenant = b.tenant) AS unbridged
  FROM tenants`;

/** One broker's metrics. Requests are counted as they end; the rest is read at each scrape. */
export class Metrics {
  readonly #broker: Broker;
  readonly #registry = new Registry();

  readonly #requests = new Counter(
    this.#named("http_requests_total", "Requests answered.", "route", "status"),
  );
  readonly #durations = new Histogram({
    ...this.#named("http_request_duration_seconds", "Time until an answer began.", "route"),
    buckets: BUCKET_SECONDS,
  });
  readonly #refusals = new Counter(
    this.#named("refusals_total", "Requests and lines of NDJSON that were refused.", "code"),
  );
  readonly #storeUp = new Gauge(this.#named("store_up", "Whether the store answered this scrape."));
  readonly #tenants = new Gauge(this.#named("tenants", "Tenants in the store."));
  readonly #records = new Gauge(this.#named("log_records", "The sum of the logs' last offsets."));
  readonly #lag = new Gauge(
    this.#named("follower_lag_records", "How far behind the slowest follower of any log is."),
  );
  readonly #unbridged = new Gauge(
    this.#named("bridge_lag_records", "How far behind the bridge to NATS is, in any log."),
  );
  readonly #actors = new Gauge(this.#named("actors", "Actors in memory.", "kind"));

  constructor(broker: Broker) {
    this.#broker = broker;
    collectDefaultMetrics({ register: this.#registry });
  }

  count({ route, status, refusals, seconds }: Answered): void {
    this.#requests.inc({ route, status });
    this.#durations.observe({ route }, seconds);
    for (const code of refusals) this.#refusals.inc({ code });
  }

  /** Answers `GET /metrics`. It asks for no token, so it belongs on a port of its own. */
  readonly fetch: Handler = async (request) => {
    if (!new URL(request.url).pathname.endsWith("/metrics")) {
      return problem(new Refusal("not_found", "This port serves only /metrics."));
    }
    await this.#measure();
    return text(this.#registry.contentType, await this.#registry.metrics());
  };

  async #measure(): Promise<void> {
    const { journals, conductors, topics, consumers, database } = this.#broker;
    for (const [kind, { size }] of Object.entries({ journals, conductors, topics, consumers })) {
      this.#actors.set({ kind }, size);
    }
    // The other figures matter most just when the store is down.
    const up = await storeAnswers(this.#broker);
    this.#storeUp.set(Number(up));
    if (!up) return;
    const [totals] = await database.all<Record<string, number | string>>(TOTALS, []);
    this.#tenants.set(Number(totals.tenants));
    this.#records.set(Number(totals.records));
    this.#lag.set(Number(totals.lag));
    this.#unbridged.set(Number(totals.unbridged));
  }

  #named<Label extends string>(name: string, help: string, ...labelNames: Label[]) {
    return { name: `countersign_${name}`, help, labelNames, registers: [this.#registry] };
  }
}
