/** What differs on Deno Deploy, where main.ts gets no arguments and no disk that lasts. */
import type { ServeOptions } from "./serve.ts";

/** An instance has 768 MB, however many cores it sees, and each of these threads has its own heap. */
const MAX_VERIFIERS = 2;

/**
 * The flags of `serve`, completed from the platform's environment. Elsewhere they stay as they are:
 * a DATABASE_URL in some shell may well be another program's.
 *
 * @throws {Error} On Deno Deploy without a database, where acknowledged events would be lost.
 */
export function forPlatform(options: ServeOptions): ServeOptions & { verifiers?: number } {
  if (!Deno.env.get("DENO_DEPLOY")) return options;
  const store = options.store || Deno.env.get("DATABASE_URL");
  if (!store) {
    throw new Error(
      "The disk on Deno Deploy is scratch, and would lose every event. Attach a Postgres " +
        "database to this app (`deno deploy database assign NAME`), which sets DATABASE_URL; " +
        "then deploy again.",
    );
  }
  // There is no one else on the instance's loopback: requests come from the platform's proxy.
  const chosen = options.host !== "127.0.0.1" || Deno.env.has("COUNTERSIGN_HOST");
  return {
    ...options,
    store,
    host: chosen ? options.host : "0.0.0.0",
    verifiers: Math.min(navigator.hardwareConcurrency, MAX_VERIFIERS),
  };
}
