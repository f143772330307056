/** Every reason for which a broker says no, with its HTTP status. */
export const REFUSAL_STATUS = {
  bad_request: 400,
  malformed_envelope: 400,
  malformed_event: 400,
  delegation_expired: 401,
  invalid_signature: 401,
  key_compromised: 401,
  unauthenticated: 401,
  unresolvable_delegation: 401,
  capability_missing: 403,
  chain_too_deep: 403,
  quota_exceeded: 403,
  subject_authorisation: 403,
  trust_domain_not_permitted: 403,
  not_found: 404,
  method_not_allowed: 405,
  already_resolved: 409,
  consumer_overlap: 409,
  event_conflict: 409,
  missing_blocks: 409,
  missing_parents: 409,
  not_leader: 409,
  sequence_reused: 409,
  stale_epoch: 409,
  offset_gone: 410,
  too_large: 413,
  bad_identifier: 422,
  clock_skew: 422,
  envelope_expired: 422,
  schema_violation: 422,
  subject_too_long: 422,
  unknown_event_type: 422,
  unsupported_major: 422,
  overloaded: 503,
  unavailable: 503,
} as const;

/** The stable name that callers branch on. */
export type RefusalCode = keyof typeof REFUSAL_STATUS;

/** Facts that some refusals carry beside their text. */
export interface RefusalFacts {
  /** The ids behind `missing_parents` and `missing_blocks`. */
  missing?: string[];
  /** Where to write instead, with `not_leader`. */
  leader?: string;
  /** The first offset left (`offset_gone`), or the last one before a fork (`stale_epoch`). */
  offset?: number;
  /** The subscription that was refused, out of several. */
  id?: string;
}

/** A refusal as it travels: the body of an `application/problem+json` answer. */
export interface Problem extends RefusalFacts {
  status: number;
  code: RefusalCode;
  detail: string;
}

/** Details quote their input, and must not grow with it. */
const MAX_DETAIL_LENGTH = 600;

/** An expected "no": bad input, missing authority, or a broker that cannot serve just now. */
export class Refusal extends Error {
  override name = "Refusal";
  readonly code: RefusalCode;
  readonly facts: RefusalFacts;

  constructor(code: RefusalCode, detail: string, options: RefusalFacts & ErrorOptions = {}) {
    const { cause, ...facts } = options;
    const text = detail.length > MAX_DETAIL_LENGTH
      ? `${detail.slice(0, MAX_DETAIL_LENGTH)}…`
      : detail;
    super(text.toWellFormed(), cause === undefined ? undefined : { cause });
    this.code = code;
    this.facts = facts;
  }

  /** Rebuilds the refusal, of its own class, from its wire form. */
  static from({ status: _, code, detail, ...facts }: Problem): Refusal {
    const Named = NAMED_REFUSALS.get(code);
    return Named ? new Named(detail) : new Refusal(code, detail, facts);
  }

  get status(): number {
    return REFUSAL_STATUS[this.code];
  }

  /** Whether the same request may succeed later. */
  get retryable(): boolean {
    return this.status >= 500;
  }

  toJSON(): Problem {
    return { status: this.status, code: this.code, detail: this.message, ...this.facts };
  }
}

/** A token breaks the identifier grammar, or a subject needs one that is absent. */
export class BadIdentifierError extends Refusal {
  override name = "BadIdentifierError";
  constructor(detail: string) {
    super("bad_identifier", detail);
  }
}

/** The registry has no such type, or no type has such a subject. */
export class UnknownEventTypeError extends Refusal {
  override name = "UnknownEventTypeError";
  constructor(detail: string) {
    super("unknown_event_type", detail);
  }
}

/** A subject would pass the NATS limit. Subjects are never truncated. */
export class SubjectTooLongError extends Refusal {
  override name = "SubjectTooLongError";
  constructor(detail: string) {
    super("subject_too_long", detail);
  }
}

/** A signed object or its payload fails its schema. */
export class SchemaViolationError extends Refusal {
  override name = "SchemaViolationError";
  constructor(detail: string) {
    super("schema_violation", detail);
  }
}

/** The protocol's major version is not the one spoken here. */
export class UnsupportedMajorError extends Refusal {
  override name = "UnsupportedMajorError";
  constructor(detail: string) {
    super("unsupported_major", detail);
  }
}

const NAMED_REFUSALS = new Map<RefusalCode, new (detail: string) => Refusal>([
  ["bad_identifier", BadIdentifierError],
  ["unknown_event_type", UnknownEventTypeError],
  ["subject_too_long", SubjectTooLongError],
  ["schema_violation", SchemaViolationError],
  ["unsupported_major", UnsupportedMajorError],
]);
