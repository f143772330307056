// The built-in registry's tables as plain functions. Nothing here loads Ajv or the YAML parser.

import { Catalog, type StreamSpec } from "./catalog.ts";
import type { Durability } from "./document.ts";
import {
  BUILT_IN_DOCUMENT,
  type Capability,
  EVENT_TYPES,
  type EventType,
  type TrustDomain,
} from "./generated/tables.ts";
import type { Identifier } from "./identifier.ts";
import type { SubjectParams } from "./subject.ts";

/** The built-in types, subjects and streams. */
export const builtInCatalog: Catalog = new Catalog(BUILT_IN_DOCUMENT);

function find(type: string) {
  return builtInCatalog.has(type) ? builtInCatalog.event(type) : undefined;
}

/** Every built-in type, sorted, in an array that is the caller's own. */
export function allEventTypes(): EventType[] {
  return [...EVENT_TYPES];
}

/** Returns `text` if it is a built-in type. */
export function parseEventType(text: string): EventType | undefined {
  return find(text)?.type as EventType | undefined;
}

/** The capabilities that a signer of this type needs; `undefined` for an unknown type. */
export function capabilitiesFor(type: string): Capability[] | undefined {
  return find(type)?.capabilities.slice() as Capability[] | undefined;
}

/** The trust domains that may sign this type; `undefined` for an unknown type. */
export function trustDomainsFor(type: string): TrustDomain[] | undefined {
  return find(type)?.trustDomains.slice() as TrustDomain[] | undefined;
}

/** Whether events of this type are stored; `undefined` for an unknown type. */
export function durabilityFor(type: string): Durability | undefined {
  return find(type)?.durability;
}

/**
 * The key of a type's payload schema in `schemaFiles()`, which is also its path in the repository.
 *
 * @throws {UnknownEventTypeError}
 */
export function schemaPathFor(type: string): string {
  return builtInCatalog.event(type).schema;
}

/**
 * Builds a subject. It is never truncated.
 *
 * @throws {UnknownEventTypeError | BadIdentifierError | SubjectTooLongError}
 */
export function subjectFor(type: string, params: SubjectParams): string {
  return builtInCatalog.subjectFor(type, params);
}

/**
 * The inverse of {@link subjectFor}.
 *
 * @throws {UnknownEventTypeError} If no type has this subject, as no malformed subject does.
 */
export function parseSubject(subject: string): { type: EventType; params: SubjectParams } {
  const { type, params } = builtInCatalog.parseSubject(subject);
  return { type: type as EventType, params };
}

/** The JetStream streams of one workspace. */
export function streamsFor(
  tenant: Identifier,
  workspace: Identifier,
  replicas: number,
): StreamSpec[] {
  return builtInCatalog.streamsFor(tenant, workspace, replicas);
}
