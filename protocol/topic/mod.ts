/**
 * Topic events in NextGraph's format: their bytes, ids, signatures and encryption.
 *
 * @module
 */
export {
  type Block,
  type BlockContent,
  blockFromContent,
  blockId,
  childIds,
  decodeBlockContent,
  encodeBlockContent,
  type HeaderPlace,
  splitBlocks,
} from "./block.ts";
export { type BranchSecrets, convergenceKey, EventCipher } from "./cipher.ts";
export {
  type CommitContent,
  type CommitObject,
  decodeCommit,
  decodeTransaction,
  encodeCommit,
  encodeTransaction,
} from "./commit.ts";
export {
  decodeEvent,
  encodeEvent,
  encodeEventContent,
  type EventContent,
  splitEvents,
  type TopicEvent,
} from "./event.ts";
export { type CommitHeader, encodeHeader, openHeader } from "./header.ts";
export { idText, isId, type ObjectRef, parseId } from "./id.ts";
export {
  inspectBlock,
  type InspectedBlock,
  type InspectedEvent,
  inspectEvent,
  sourceOf,
} from "./inspect.ts";
export { type BlockSource, openObject, type SealedObject, sealObject } from "./object.ts";
export { openCommit, verifyEvent } from "./open.ts";
export { parseRefresh, type TopicRefresh } from "./refresh.ts";
export { type CommitDraft, Sealer, type TopicKeys } from "./seal.ts";
export { gapsIn, regenerate } from "./stripped.ts";
