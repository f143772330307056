import { type Problem, Refusal } from "../../protocol/errors.ts";
import type { Signer } from "../../protocol/keys/signer.ts";
import { ALL_TENANTS } from "../../protocol/keys/token.ts";

/** Longer than a long poll, so that only a dead connection is silent for this long. */
const SILENCE_MS = 30_000;

/** A token lasts an hour, and is used for half of that. */
const TOKEN_USE_MS = 30 * 60_000;

/** One request to the broker that is followed. */
export interface Request {
  query?: Record<string, string | number | null | undefined>;
  /** The epoch that this store has reached. A broker that is behind it refuses. */
  epoch?: number;
  /** Sent by POST. */
  body?: Uint8Array;
  signal: AbortSignal;
}

/** A successful answer. Its body must be read to its end, or left by `break`. */
export interface Answer {
  headers: Headers;
  body: AsyncGenerator<Uint8Array>;
}

/** The broker that this one follows. It is believed in nothing: what it sends is checked elsewhere. */
export class Upstream {
  readonly url: string;
  readonly signer: Signer;
  readonly #tokens = new Map<string, { text: string; staleAt: number }>();

  /** @throws {Refusal} If the URL is not one of a broker. */
  constructor(url: string, signer: Signer) {
    const parsed = URL.parse(url);
    if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
      throw new Refusal("bad_request", "Follow a URL such as http://127.0.0.1:8000.");
    }
    this.url = parsed.origin + parsed.pathname.replace(/\/+$/, "");
    this.signer = signer;
  }

  /**
   * Asks for a path under a tenant, or with {@linkcode ALL_TENANTS} for the list of them.
   *
   * @throws {Refusal} The broker's own, or `unavailable` if the connection fails or falls silent.
   */
  async ask(tenant: string, path: string, request: Request): Promise<Answer> {
    const { query = {}, epoch, body, signal } = request;
    const url = new URL(
      `${this.url}/v1/tenants${tenant === ALL_TENANTS ? "" : `/${tenant}/`}${path}`,
    );
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
    }
    const headers = {
      Accept: "application/octet-stream",
      Authorization: `Bearer ${await this.#token(tenant)}`,
      ...epoch && { "Countersign-Epoch": String(epoch) },
    };
    // `AbortSignal.any` would leave something behind on the long-lived signal for each request.
    const own = new AbortController();
    const guard = async <T>(step: () => Promise<T>): Promise<T> => {
      const abort = () => own.abort();
      const timer = setTimeout(() => own.abort(new Error("it fell silent")), SILENCE_MS);
      signal.addEventListener("abort", abort);
      try {
        signal.throwIfAborted();
        return await step();
      } catch (cause) {
        const why = ((cause as Error).cause as Error ?? cause).message;
        throw new Refusal("unavailable", `Cannot reach ${this.url}: ${why}`, { cause });
      } finally {
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
      }
    };
    const init = { method: body ? "POST" : "GET", headers, body: body as BodyInit | undefined };
    // A token goes only where the operator said.
    const response = await guard(() =>
      fetch(url, { ...init, redirect: "manual", signal: own.signal })
    );
    const answer = { headers: response.headers, body: chunksOf(response, guard) };
    if (response.ok) return answer;

    const problem = await jsonOf(answer).catch(() => undefined) as Partial<Problem> | undefined;
    if (typeof problem?.code === "string" && typeof problem.detail === "string") {
      throw Refusal.from(problem as Problem);
    }
    throw new Refusal(
      "unavailable",
      `${this.url} answered ${response.status}, not as a broker does.`,
    );
  }

  async #token(tenant: string): Promise<string> {
    const known = this.#tokens.get(tenant);
    if (known && Date.now() < known.staleAt) return known.text;
    const text = await this.signer.token({ tenant });
    this.#tokens.set(tenant, { text, staleAt: Date.now() + TOKEN_USE_MS });
    return text;
  }
}

/** An answer's whole body, as JSON. */
export function jsonOf({ body }: Answer): Promise<unknown> {
  return new Response(ReadableStream.from(body)).json();
}

async function* chunksOf(
  response: Response,
  guard: <T>(step: () => Promise<T>) => Promise<T>,
): AsyncGenerator<Uint8Array> {
  if (!response.body) return;
  const reader = response.body.getReader();
  try {
    for (let next; !(next = await guard(() => reader.read())).done;) yield next.value;
  } finally {
    await reader.cancel().catch(() => {});
  }
}
