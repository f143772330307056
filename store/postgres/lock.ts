/** Advisory locks. They need no row, and end with their transaction, as a pooler requires. */
import { hash } from "node:crypto";
import { SET_PLANNER } from "./planner.ts";
import type { Sql } from "./pool.ts";

/** A broker that keeps Postgres waiting this long, while it holds a lock, is taken for frozen. */
const FROZEN_MS = 5000;

/** Postgres's code for a `lock_timeout`. */
const LOCK_NOT_AVAILABLE = "55P03";

/** A number for a name within a schema. Locks and channels belong to the whole database. */
export function keyOf(schema: string, name: string): bigint {
  return hash("sha256", `countersign\0${schema}\0${name}`, "buffer").readBigUInt64BE() >> 1n;
}

/**
 * Begins a transaction that holds a lock, whatever the server's defaults are. Under READ COMMITTED
 * each later statement sees all that the last holder committed; a stricter level would fix its
 * snapshot before the wait.
 */
export async function begin(connection: Sql, key: bigint, direct: boolean): Promise<void> {
  await connection.unsafe(`
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL synchronous_commit = on;
    SET LOCAL idle_in_transaction_session_timeout = ${FROZEN_MS};
    SET LOCAL lock_timeout = ${FROZEN_MS + 1000};
    ${direct ? "" : SET_PLANNER};
    SELECT pg_advisory_xact_lock(${key})
  `).execute();
}

/**
 * After a wait for a lock has timed out, ends its holder's session if that is frozen. Postgres does
 * so itself between statements, but not while a statement is half sent or its rows are half read.
 */
export async function evictFrozen(pool: Sql, key: bigint, failure: unknown): Promise<void> {
  if ((failure as { code?: string }).code !== LOCK_NOT_AVAILABLE) return;
  await pool.unsafe(`
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = ${key}
      AND datname = current_database() AND wait_event_type = 'Client'
      AND state_change < now() - interval '${FROZEN_MS} ms'
  `);
}
