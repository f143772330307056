import { SchemaViolationError, UnsupportedMajorError } from "../errors.ts";
import { quote } from "../json.ts";
import { PROTOCOL_MAJOR, PROTOCOL_VERSION } from "./generated/tables.ts";

/**
 * Splits a `MAJOR.MINOR` version.
 *
 * @throws {SchemaViolationError}
 */
export function parseProtocolVersion(text: unknown): { major: number; minor: number } {
  const parts = typeof text === "string" && /^(\d+)\.(\d+)$/.exec(text);
  if (parts) return { major: Number(parts[1]), minor: Number(parts[2]) };
  throw new SchemaViolationError(
    `protocol_version must be text such as "${PROTOCOL_VERSION}"; got ${quote(text)}.`,
  );
}

/**
 * Accepts any minor version, since those only add optional fields, but no other major version.
 *
 * @throws {UnsupportedMajorError | SchemaViolationError}
 */
export function checkProtocolVersion(text: unknown): void {
  if (text === PROTOCOL_VERSION || parseProtocolVersion(text).major === PROTOCOL_MAJOR) return;
  throw new UnsupportedMajorError(
    `protocol_version is ${quote(text)}, but only ${PROTOCOL_MAJOR}.x is spoken here.`,
  );
}
