import { type Problem, Refusal } from "../../protocol/errors.ts";
import type { Claims } from "../../protocol/keys/authority.ts";
import type { Delegation, Epoch, Revocation, Root } from "../../protocol/keys/statements.ts";
import type { Bodies } from "../../protocol/log/bodies.ts";
import type { Caller, LogRecord, RecordKind } from "../../protocol/log/record.ts";
import type { InspectedBlock, InspectedEvent } from "../../protocol/topic/inspect.ts";
import type { TopicRefresh } from "../../protocol/topic/refresh.ts";

/** All that the actors need to know of an envelope, so that they never parse one. */
export interface EnvelopeFacts extends Claims, Caller {
  tenant: string;
  eventId: string;
  type: string;
  trustDomain: string;
  sequence: number;
  occurredAt: number;
  expiresAt?: number;
  conductorEpoch?: number;
  /** Set when it asks or settles a permission or a question. */
  interaction?: { key: string; step: "requested" | "resolved" | "expired" };
}

/** All that the actors need to know of a topic event. */
export interface TopicEventFacts extends
  Pick<
    InspectedEvent,
    "topic" | "id" | "certificate" | "parents" | "fileIds" | "blocks" | "stripped"
  > {
  /** Its publisher and seq. */
  nonce: string;
}

/** What checking a record yields, by its kind. */
export interface Values extends Bodies {
  envelope: EnvelopeFacts;
  topic_event: TopicEventFacts;
  block: InspectedBlock;
  root: Root;
  delegation: Delegation;
  revocation: Revocation;
  epoch: Epoch;
  topic_refresh: TopicRefresh;
}

/** A record in canonical form that has passed every check that needs no state. */
export type Entry<Kind extends RecordKind = RecordKind> = Kind extends unknown
  ? LogRecord & { kind: Kind; value: Values[Kind] }
  : never;

/** What a refused envelope said about itself, as far as that is well formed. None of it is proven. */
export type Suspect = Partial<Pick<EnvelopeFacts, "tenant" | "workspace" | "eventId" | "keyId">>;

/** A record that failed. */
export interface Rejection {
  problem: Problem;
  suspect?: Suspect;
}

export function isRejection(checked: Entry | Rejection): checked is Rejection {
  return "problem" in checked;
}

/** An unknown tenant, key or chain: all get this same answer. */
export function unknownKey(): Refusal {
  return new Refusal(
    "unresolvable_delegation",
    "The signing key and its delegation_chain do not lead to a root of this tenant; " +
      "check both, and post the delegation first.",
  );
}
