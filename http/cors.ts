import { EPOCH_HEADER } from "./call.ts";

const EXPOSED = [
  "Stream-Next-Offset",
  "Stream-Up-To-Date",
  "Stream-Cursor",
  "Retry-After",
  EPOCH_HEADER,
].join(", ");

const PREFLIGHT = {
  "Access-Control-Allow-Methods": "GET, HEAD, POST, PUT, DELETE",
  "Access-Control-Allow-Headers": `Authorization, Content-Type, ${EPOCH_HEADER}`,
  "Access-Control-Max-Age": "7200",
};

/** Lets pages of some origins call the broker. No cookie is ever involved: tokens are explicit. */
export class Cors {
  readonly #origins: Set<string>;

  /** @param origins Such as `https://app.example`, or `*`. */
  constructor(origins: readonly string[]) {
    this.#origins = new Set(origins.map((origin) => {
      const parsed = origin === "*" ? origin : URL.parse(origin)?.origin;
      if (parsed && parsed !== "null") return parsed;
      throw new Error(`The CORS origin ${origin} must be like https://app.example, or *.`);
    }));
  }

  /** The answer to a preflight request, if this is one from an origin that is allowed. */
  preflight(request: Request): Response | undefined {
    if (request.method !== "OPTIONS" || !this.#allowed(request)) return undefined;
    return new Response(null, { status: 204, headers: PREFLIGHT });
  }

  decorate(request: Request, { headers }: Response): void {
    if (this.#origins.size === 0) return;
    headers.append("Vary", "Origin");
    const origin = this.#allowed(request);
    if (!origin) return;
    headers.set("Access-Control-Allow-Origin", origin);
    headers.set("Access-Control-Expose-Headers", EXPOSED);
  }

  #allowed(request: Request): string | undefined {
    const origin = request.headers.get("origin") ?? "";
    return this.#origins.has("*") ? "*" : this.#origins.has(origin) ? origin : undefined;
  }
}
