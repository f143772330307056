/**
 * Countersign's formats and rules. Nothing here does any I/O.
 *
 * @module
 */
export * from "./envelope/mod.ts";
export * from "./errors.ts";
export { LIMITS } from "./limits.ts";
export * from "./log/mod.ts";
export * from "./topic/mod.ts";
