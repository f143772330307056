import postgres from "postgres";
import { Refusal } from "../../protocol/errors.ts";
import { TYPES } from "./dialect.ts";
import { PLANNER } from "./planner.ts";

export type Pool = postgres.Sql;

/** A pool, or one connection that is reserved from it. */
export type Sql = postgres.ISql;

/** How to use a pool. */
export interface PoolOptions {
  /** The most connections to open. */
  max: number;
  /** Whether a connection is one session, which keeps its settings and its prepared statements. */
  direct: boolean;
}

/** With a `/`, `?` or `#` in the password, its pieces would be taken for a host, and reported. */
const URL_SHAPE = /^postgres(ql)?:\/\/[^/?#]*([/?][^@#]*)?$/;

/**
 * Makes a pool, which connects when it is first used. Every wait in it has an end.
 *
 * @throws {Error} If the URL is malformed. It is not quoted, since it may hold a password.
 */
export function createPool(url: string, { max, direct }: PoolOptions): Pool {
  if (!URL_SHAPE.test(url)) {
    throw new Error(
      "The store must be given as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any " +
        "@ / ? or # in its parts percent-encoded.",
    );
  }
  return postgres(url, {
    max,
    prepare: direct,
    // A pooler hands the session to another client after the first answer, and loses the rest.
    ...!direct && { max_pipeline: 1 },
    types: TYPES,
    fetch_types: false,
    connection: { application_name: "countersign", ...direct && PLANNER },
    onnotice() {},
    // All in seconds.
    connect_timeout: 5,
    queue_timeout: 10,
    query_timeout: 15,
    cancel_timeout: 2,
    idle_timeout: 60,
    keep_alive: 10,
    backoff: (attempts) => Math.min(attempts / 10, 1),
  }) as unknown as Pool;
}

/** Callers learn the kind of failure; only its `cause` names hosts, roles or values. */
export function unavailable(cause: Error & { code?: string }): never {
  const detail = `The store is unavailable (Postgres: ${cause.code ?? cause.name}); try again.`;
  throw new Refusal("unavailable", detail, { cause });
}
