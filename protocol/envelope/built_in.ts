import type { Envelope } from "./envelope.ts";
import { BUILT_IN_SOURCE } from "./generated/source.ts";
import { Registry } from "./registry.ts";

/** The event types of ObserverLoop 1.3: `registry.yaml` and `schemas/`. */
export const builtInRegistry: Registry = new Registry(BUILT_IN_SOURCE);

/** The text of every built-in schema, by paths that begin with `schemas/`. */
export function schemaFiles(): Record<string, string> {
  return { ...builtInRegistry.source.schemas };
}

/** Checks all but the signature, and throws as {@link Registry.validate} does. */
export function validateEnvelope(value: unknown, registry: Registry = builtInRegistry): Envelope {
  return registry.validate(value);
}
