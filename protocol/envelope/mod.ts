/**
 * The ObserverLoop protocol 1.3: envelopes, identifiers, subjects, streams and payload schemas.
 *
 * This module loads Ajv and a YAML parser. A page that needs neither imports the single files
 * instead: `lookup.ts` has the built-in tables and subjects.
 *
 * @module
 */

export {
  BadIdentifierError,
  SchemaViolationError,
  SubjectTooLongError,
  UnknownEventTypeError,
  UnsupportedMajorError,
} from "../errors.ts";
export { canonicalize, canonicalJson, parseJson, signingBytes } from "../json.ts";
export * from "./built_in.ts";
export * from "./catalog.ts";
export { DISCARDS, DURABILITIES, RETENTIONS } from "./document.ts";
export type { Discard, Durability, RegistryDocument, Retention } from "./document.ts";
export { decodeEnvelope, encodeEnvelope, hasType } from "./envelope.ts";
export type { Envelope, PayloadOf } from "./envelope.ts";
export * from "./generated/tables.ts";
export type * from "./generated/types.ts";
export * from "./identifier.ts";
export * from "./lookup.ts";
export { covers, intersect, matches, parsePattern, SUBJECT_MAX_LENGTH } from "./pattern.ts";
export type { Pattern } from "./pattern.ts";
export * from "./read.ts";
export { Registry } from "./registry.ts";
export * from "./registry_error.ts";
export { collectRegistrySource, type RegistryOptions, type RegistrySource } from "./source.ts";
export { type SubjectParams, workspacePrefix } from "./subject.ts";
export * from "./time.ts";
export * from "./version.ts";
