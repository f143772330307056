import { SchemaViolationError } from "../errors.ts";
import { quote } from "../json.ts";

const FORM = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

/**
 * Reads a timestamp as milliseconds since 1970. A timestamp is signed, so an instant has only one
 * spelling: UTC, to the millisecond.
 *
 * @param field What to call the value in the error.
 * @throws {SchemaViolationError}
 */
export function parseTime(text: string, field = "A time"): number {
  const ms = instant(text);
  if (!Number.isNaN(ms)) return ms;
  throw new SchemaViolationError(
    `${field} must be a real instant written as YYYY-MM-DDTHH:MM:SS.mmmZ; got ${quote(text)}.`,
  );
}

/** Writes an instant in the one form that {@link parseTime} reads. */
export function formatTime(ms: number): string {
  return new Date(ms).toISOString();
}

/** Whether {@link parseTime} would accept the text. */
export function isTime(text: string): boolean {
  return !Number.isNaN(instant(text));
}

function instant(text: string): number {
  if (typeof text !== "string" || !FORM.test(text)) return NaN;
  const date = new Date(text);
  // Date rolls 30 February and 24:00 over into another day.
  return date.getUTCDate() === Number(text.slice(8, 10)) ? date.getTime() : NaN;
}
