/** The log's formats: records, and the batches that chain them. @module */
export {
  type Attribution,
  decodeRecord,
  encodeRecord,
  type LogRecord,
  RECORD_KINDS,
  type RecordKind,
} from "./record.ts";
export {
  decodeSyncMessage,
  encodeSyncMessage,
  readSyncMessage,
  syncMessageFromJson,
  type SyncMessageJson,
  syncMessageToJson,
} from "./sync_codec.ts";
export {
  type BatchHeader,
  createSimpleSyncMessage,
  createSyncMessage,
  hashEvents,
  type SyncMessage,
  validateSyncMessage,
} from "./sync_message.ts";
