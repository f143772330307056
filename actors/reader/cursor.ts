/** A cursor is the last offset scanned and the epoch of the log that it was scanned in. */
import { Refusal } from "../../protocol/errors.ts";
import { epochOf, type Head, readHead } from "../../store/head.ts";
import type { Access } from "../access.ts";

/** Padded, so that cursors sort as text. */
export function formatCursor(offset: number, head: Head): string {
  return `${String(offset).padStart(16, "0")}_${String(epochOf(head)).padStart(4, "0")}`;
}

/**
 * The offset to read after: from a cursor, a plain offset, `-1` or `now`.
 *
 * @throws {Refusal} `stale_epoch` if it points into history that a promotion abandoned, and
 * `offset_gone` if into history that retention has removed.
 */
export function parseCursor(access: Access, text = "-1"): number {
  if (text === "-1") return access.head.horizon;
  if (text === "now") return access.visible;
  const [, digits, epoch] = /^(\d{1,16})(?:_(\d{1,9}))?$/.exec(text) ?? [];
  const offset = Number(digits);
  if (!Number.isSafeInteger(offset)) {
    throw new Refusal(
      "bad_request",
      "offset must be a Stream-Next-Offset, a whole number, -1 or now.",
    );
  }
  const { head, broker, tenant } = access;
  const fork = head.forks[Number(epoch) - 1];
  if (offset > fork) {
    throw new Refusal(
      "stale_epoch",
      `A promotion abandoned what this cursor read after offset ${fork}; read again from there.`,
      { offset: fork },
    );
  }
  broker.requireEpoch(tenant, head, Number(epoch));
  // A follower may merely be behind. On the leader, waiting would skip events in silence.
  if (offset > head.offset && broker.leads(tenant)) {
    throw new Refusal("bad_request", `offset is past the end of the log, which is ${head.offset}.`);
  }
  requireAboveHorizon(head, offset);
  return offset;
}

/** @throws {Refusal} `offset_gone` if retention has removed records that follow this offset. */
export function requireAboveHorizon({ horizon }: Head, after: number): void {
  if (after >= horizon) return;
  throw new Refusal(
    "offset_gone",
    `Retention has removed the records before offset ${horizon + 1}; read after ${horizon}.`,
    { offset: horizon + 1 },
  );
}

/** Call it after reading from an offset: the horizon may have moved past it meanwhile. */
export async function requireNothingRemoved(access: Access, after: number): Promise<void> {
  const { broker, head, view, tenant } = access;
  if (head.released === 0 && !broker.retention) return;
  requireAboveHorizon(await readHead(view.reader, tenant), after);
}
