import { UnknownEventTypeError } from "../errors.ts";
import { quote } from "../json.ts";
import {
  type Discard,
  type Durability,
  durationMs,
  type RegistryDocument,
  type Retention,
} from "./document.ts";
import type { Identifier } from "./identifier.ts";
import { SUBJECT_MAX_LENGTH } from "./pattern.ts";
import { type Addressed, SubjectClass, type SubjectParams } from "./subject.ts";

/** What a registry says about one event type. */
export interface EventSpec {
  readonly type: string;
  /** The path of the payload's schema. */
  readonly schema: string;
  readonly subjectClass: string;
  readonly durability: Durability;
  readonly trustDomains: readonly string[];
  /** The signer needs all of these. */
  readonly capabilities: readonly string[];
  /** Absent for a `core` type. `maxAgeMs` is `Infinity` where the registry sets no limit. */
  readonly stream?: { name: string; retention: Retention; maxAgeMs: number };
}

/** A JetStream stream, resolved for one workspace. As in NATS, a `maxAgeMs` of 0 is no limit. */
export interface StreamSpec {
  name: string;
  subjects: string[];
  retention: Retention;
  maxAgeMs: number;
  discard: Discard;
  replicas: number;
  duplicateWindowMs: number;
}

/** A registry's types, subjects and streams without its schemas: all that a client needs. */
export class Catalog {
  readonly document: RegistryDocument;
  /** Sorted by type. */
  readonly events: readonly EventSpec[];
  readonly #events: Map<string, EventSpec>;
  readonly #classes: Map<string, SubjectClass>;

  /** @param document One that a `Registry` has accepted, such as a broker serves. */
  constructor(document: RegistryDocument) {
    this.document = document;
    this.#classes = new Map(
      Object.entries(document.subject_classes)
        .map(([name, template]) => [name, new SubjectClass(name, template)]),
    );
    this.events = document.events.map((entry): EventSpec => {
      const stream = document.streams.find((s) => s.subject_classes.includes(entry.subject_class));
      return {
        type: entry.type,
        schema: entry.schema,
        subjectClass: entry.subject_class,
        durability: entry.durability,
        trustDomains: entry.trust_domains,
        capabilities: entry.capabilities,
        stream: stream && {
          name: stream.name,
          retention: stream.retention,
          maxAgeMs: durationMs(stream.max_age) || Infinity,
        },
      };
    }).sort((a, b) => a.type < b.type ? -1 : 1);
    this.#events = new Map(this.events.map((event) => [event.type, event]));
  }

  has(type: string): boolean {
    return this.#events.has(type);
  }

  /** @throws {UnknownEventTypeError} */
  event(type: string): EventSpec {
    const event = this.#events.get(type);
    if (event) return event;
    throw new UnknownEventTypeError(
      `event_type ${quote(type)} is not in the registry; GET /v1/registry lists those that are.`,
    );
  }

  /** @throws {UnknownEventTypeError | BadIdentifierError | SubjectTooLongError} */
  subjectFor(type: string, params: SubjectParams): string {
    return this.#classOf(type).build(type, params);
  }

  /** The subject that an envelope travels on. Throws as {@link subjectFor} does. */
  subjectOf(envelope: Addressed): string {
    return this.#classOf(envelope.event_type).of(envelope);
  }

  /** The NATS pattern for one type's subjects, with `*` for each token that is not given. */
  patternFor(type: string, params: SubjectParams): string {
    return this.#classOf(type).pattern(params, type);
  }

  /**
   * The inverse of {@link subjectFor}.
   *
   * @throws {UnknownEventTypeError} If no type has this subject.
   */
  parseSubject(subject: string): { type: string; params: SubjectParams } {
    for (const { type } of subject.length <= SUBJECT_MAX_LENGTH ? this.events : []) {
      const params = subject.endsWith(type) && this.#classOf(type).parse(type, subject);
      if (params) return { type, params };
    }
    throw new UnknownEventTypeError(`No event type has the subject ${quote(subject)}.`);
  }

  /** Resolves every stream for one workspace. */
  streamsFor(tenant: Identifier, workspace: Identifier, replicas: number): StreamSpec[] {
    const params = { tenant_id: tenant, workspace_id: workspace };
    return this.document.streams.map((stream) => ({
      name: `${stream.name}_${workspace}`,
      subjects: stream.subject_classes.map((name) => this.#classes.get(name)!.pattern(params))
        .sort(),
      retention: stream.retention,
      maxAgeMs: durationMs(stream.max_age),
      discard: stream.discard,
      replicas,
      duplicateWindowMs: durationMs(stream.duplicate_window),
    }));
  }

  #classOf(type: string): SubjectClass {
    return this.#classes.get(this.event(type).subjectClass)!;
  }
}
