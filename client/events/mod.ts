// What users of `Client` need to name.

export { type Envelope, hasType, type PayloadOf } from "../../protocol/envelope/envelope.ts";
export type { EventType } from "../../protocol/envelope/generated/tables.ts";
export type * from "../../protocol/envelope/generated/types.ts";
export { workspacePrefix } from "../../protocol/envelope/subject.ts";
export type { Receipt } from "./batch.ts";
export type { Command } from "./command.ts";
export * from "./consumer.ts";
export type { Fields } from "./draft.ts";
export type { Answer, PermissionRequest, QuestionRequest, Verdict } from "./interaction.ts";
export type { TrustedRoot } from "./lineage.ts";
export type { Published } from "./publisher.ts";
export type { FollowOptions, ReadOptions } from "./reader.ts";
export type { AwaitOptions } from "./request.ts";
export * from "./verifier.ts";
export type { Handler, WorkOptions } from "./worker.ts";
export * from "./resolution.ts";
