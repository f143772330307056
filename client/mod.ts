/**
 * The Countersign client, for browsers, Node and Deno. It uses Web APIs alone.
 *
 * @module
 */
export { Refusal, type RefusalCode } from "../protocol/errors.ts";
export {
  type Credential,
  type Enrolment,
  generateCredential,
  parseCredential,
} from "../protocol/keys/credential.ts";
export { exportPublicKey, Signer, type TokenOptions } from "../protocol/keys/signer.ts";
export type * from "../protocol/keys/statements.ts";
export * from "./connection.ts";
export { ConnectionError } from "./exchange.ts";
export type { CredentialSource, Proof } from "./identity.ts";
export * from "./keys.ts";
export type * from "./subscriptions.ts";
export * from "./topics/mod.ts";
export * from "./client.ts";
export * from "./events/mod.ts";
