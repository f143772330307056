import { Refusal } from "../protocol/errors.ts";
import type { Signer } from "../protocol/keys/signer.ts";
import { abortable, backoffMs, pause } from "./backoff.ts";
import { ConnectionError, errorFrom, exchange, isRetryable } from "./exchange.ts";
import { type CredentialSource, type Identity, IdentityKeeper } from "./identity.ts";
import { Subscriptions } from "./subscriptions.ts";

/** Where a broker listens unless told otherwise. */
export const DEFAULT_URL = "http://127.0.0.1:8000";

const EPOCH_HEADER = "Countersign-Epoch";

/** Options for a {@link Connection}. */
export interface ConnectionOptions {
  /** The broker, or a leader and its followers in any order. */
  url?: string | readonly string[];
  credential: CredentialSource;
  /** How long a request is retried: 30 s by default. 0 tries each URL once; `Infinity` is allowed. */
  giveUpMs?: number;
  /** The longest silence before a request counts as stalled: 30 s by default. */
  timeoutMs?: number;
}

/** Options for one request. */
export interface RequestOptions extends Pick<ConnectionOptions, "giveUpMs" | "timeoutMs"> {
  /** Parameters that are `undefined` are left out. */
  query?: Record<string, string | number | undefined>;
  /** A value to send as `application/json`. */
  json?: unknown;
  /** Sent as `application/octet-stream`, unless `headers` names another type. */
  body?: string | Uint8Array;
  headers?: Record<string, string>;
  /** Send no token: the body is signed, or the route is public. */
  anonymous?: boolean;
  /** How long the broker may hold the request on purpose, as in a long poll. */
  waitMs?: number;
  /** The tenant that the request is about, if it may not be the credential's. */
  tenant?: string;
  signal?: AbortSignal;
}

/** One request, across all its attempts. */
interface Call<T> extends RequestOptions {
  method: string;
  path: string;
  signal: AbortSignal;
  read(response: Response): T | Promise<T>;
  /** What the last answer's `Retry-After` asked for. */
  retryAfterMs?: number;
  renewed?: boolean;
}

/**
 * Requests to one tenant's brokers, with tokens, retries and the search for the leader taken care of.
 *
 * A path that starts with `/` is taken from the broker's root, and any other from
 * `/v1/tenants/{tenant}/`. A request fails with a {@link Refusal} or a {@link ConnectionError}.
 *
 * @example
 * ```ts ignore
 * const connection = new Connection({ url: "http://127.0.0.1:8000", credential });
 * const latest = await connection.json("GET", "workspaces/ops/events", { query: { last: 10 } });
 * ```
 */
export class Connection {
  /** All live subscriptions made through this connection. They share one stream. */
  readonly subscriptions: Subscriptions = new Subscriptions(this);
  readonly urls: readonly string[];
  readonly #identity: IdentityKeeper;
  readonly #giveUpMs: number;
  readonly #timeoutMs: number;
  readonly #epochs = new Map<string, number>();
  readonly #closing = new AbortController();
  #preferred: string;

  constructor(options: ConnectionOptions) {
    this.urls = [...new Set([options.url ?? DEFAULT_URL].flat().map(baseUrl))];
    if (this.urls.length === 0) throw new TypeError("A connection needs at least one URL.");
    this.#preferred = this.urls[0];
    this.#identity = new IdentityKeeper(options.credential);
    this.#giveUpMs = options.giveUpMs ?? 30_000;
    this.#timeoutMs = options.timeoutMs ?? 30_000;
  }

  /** Aborts when the connection is closed. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** The credential's tenant. */
  async tenant(): Promise<string> {
    return (await this.#identity.current()).tenant;
  }

  /** The signer to use now. Ask each time: it changes when the credential is renewed. */
  async signer(): Promise<Signer> {
    return (await this.#identity.current()).signer;
  }

  /**
   * Reports that something signed by this signer met `delegation_expired`. Returns whether
   * {@link Connection.signer} will now give another, so that signing again is worth while.
   */
  renew(expired: Signer): boolean {
    return this.#identity.discard(expired);
  }

  /** Resolves once a successful answer begins. The caller must read or cancel its body. */
  request(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
    return this.read(method, path, (response) => response, options);
  }

  /** The answer's JSON. */
  json<T = unknown>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    return this.read<T>(method, path, readJson, options);
  }

  /** What `read` makes of the answer. The request is also retried if the answer is cut short. */
  async read<T>(
    method: string,
    path: string,
    read: (response: Response) => T | Promise<T>,
    options: RequestOptions = {},
  ): Promise<T> {
    const signal = options.signal ? AbortSignal.any([options.signal, this.closed]) : this.closed;
    const call: Call<T> = { ...options, method, path, read, signal };
    const giveUpAt = Date.now() + (options.giveUpMs ?? this.#giveUpMs);
    for (let failures = 0;; failures++) {
      try {
        return await this.#tryEachUrl(call);
      } catch (error) {
        const left = giveUpAt - Date.now();
        const asked = call.retryAfterMs ?? 0;
        if (!isRetryable(error) || left <= asked) throw error;
        await pause(Math.min(asked + backoffMs(failures), left), signal);
      }
    }
  }

  /** Aborts every request and ends every subscription. */
  close(): void {
    this.#closing.abort(new DOMException("The connection is closed.", "AbortError"));
  }

  async #tryEachUrl<T>(call: Call<T>): Promise<T> {
    const untried = new Set(this.urls);
    let failure: unknown;
    for (let url: string | undefined = this.#preferred; url !== undefined;) {
      untried.delete(url);
      try {
        const result = await this.#attempt(url, call);
        this.#preferred = url;
        return result;
      } catch (error) {
        const elsewhere = error instanceof Refusal &&
          (error.code === "not_leader" || error.facts.leader !== undefined);
        if (!elsewhere && !isRetryable(error)) throw error;
        // While any broker is out of reach, it may yet come back as the leader.
        if (!isRetryable(failure)) failure = error;
        const leader = elsewhere && URL.parse(error.facts.leader ?? "")?.href.replace(/\/*$/, "/");
        url = leader && untried.has(leader) ? leader : untried.values().next().value;
      }
    }
    throw failure;
  }

  async #attempt<T>(base: string, call: Call<T>): Promise<T> {
    const { method, path, signal } = call;
    call.retryAfterMs = 0;
    const identity = call.anonymous ? undefined : await abortable(this.#identity.current(), signal);
    const tenant = call.tenant ?? identity?.tenant ?? await abortable(this.tenant(), signal);
    const url = new URL(path.startsWith("/") ? `.${path}` : `v1/tenants/${tenant}/${path}`, base);
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const response = await exchange(url, {
      method,
      headers: await this.#headers(call, tenant, identity),
      body: call.json === undefined ? call.body : JSON.stringify(call.json),
      signal,
      timeoutMs: (call.timeoutMs ?? this.#timeoutMs) + (call.waitMs ?? 0),
    });
    await this.#checkEpoch(response, tenant, url);
    if (response.ok) return await call.read(response);

    call.retryAfterMs = Number(response.headers.get("Retry-After")) * 1000 || 0;
    const error = await errorFrom(response, url);
    signal.throwIfAborted();
    if (!identity || call.renewed || !hasLapsed(error) || !this.#identity.discard(identity)) {
      throw error;
    }
    call.renewed = true;
    return this.#attempt(base, call);
  }

  async #headers(call: RequestOptions, tenant: string, identity?: Identity): Promise<Headers> {
    const headers = new Headers(call.headers);
    if (call.json !== undefined) headers.set("Content-Type", "application/json");
    if (call.body !== undefined && !headers.has("Content-Type")) {
      headers.set("Content-Type", "application/octet-stream");
    }
    if (identity) headers.set("Authorization", `Bearer ${await identity.token(tenant)}`);
    const epoch = this.#epochs.get(tenant);
    if (epoch !== undefined) headers.set(EPOCH_HEADER, String(epoch));
    return headers;
  }

  /** A broker under an older epoch than one already seen has been replaced, whatever it believes. */
  async #checkEpoch(response: Response, tenant: string, url: URL): Promise<void> {
    const epoch = Number(response.headers.get(EPOCH_HEADER) ?? NaN);
    if (!Number.isSafeInteger(epoch)) return;
    const highest = Math.max(epoch, this.#epochs.get(tenant) ?? 0);
    this.#epochs.set(tenant, highest);
    if (epoch === highest) return;
    await response.body?.cancel();
    throw new Refusal(
      "not_leader",
      `${url.origin} is at epoch ${epoch}, but epoch ${highest} has begun; use the new leader.`,
    );
  }
}

function baseUrl(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new TypeError(`A broker's URL looks like ${DEFAULT_URL}, with no user name or password.`);
  }
  return url.origin + url.pathname.replace(/\/*$/, "/");
}

function hasLapsed(error: Error): boolean {
  return error instanceof Refusal &&
    (error.code === "delegation_expired" || error.code === "unauthenticated");
}

async function readJson<T>(response: Response): Promise<T> {
  const text = await response.text();
  try {
    return JSON.parse(text);
  } catch (cause) {
    const message = "The answer is not JSON; check that the URL is a Countersign broker's.";
    throw new ConnectionError(message, { cause, retryable: false });
  }
}
