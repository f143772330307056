import { BadIdentifierError, SubjectTooLongError } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { type Identifier, isIdentifier, parseIdentifier } from "./identifier.ts";
import { SUBJECT_MAX_LENGTH } from "./pattern.ts";

/** Values for the tokens of a template, by name. A template ignores those that it does not use. */
export interface SubjectParams {
  tenant_id?: Identifier;
  workspace_id?: Identifier;
  thread_id?: Identifier;
  agent_id?: Identifier;
  conductor_id?: Identifier;
  command_id?: Identifier;
  [token: string]: Identifier | undefined;
}

/** The part of an envelope that decides its subject. */
export type Addressed = JsonObject & { event_type: string; payload: JsonObject };

/** What the built-in subjects of a workspace begin with. It has no final dot. */
export function workspacePrefix(tenant: Identifier, workspace: Identifier): string {
  return `ol.v1.tenant.${tenant}.workspace.${workspace}`;
}

/** The name in a template's `{token}`, or `undefined` for a literal. */
export function tokenName(part: string): string | undefined {
  return /^\{(\w+)\}$/.exec(part)?.[1];
}

/** A family of subjects, such as `P.thread.{thread_id}.event.{type}`. */
export class SubjectClass {
  readonly name: string;
  /** Each token but `{type}`, with the literal text before it. */
  readonly #slots: { before: string; token: string }[] = [];
  readonly #beforeType: string;
  readonly #conductorField: string;

  /** @param template Must end in `{type}`. */
  constructor(name: string, template: string) {
    this.name = name;
    this.#conductorField = `${name.endsWith("result") ? "source" : "destination"}_conductor_id`;
    let before = "";
    for (const part of template.split(".").slice(0, -1)) {
      const token = tokenName(part);
      if (token !== undefined) this.#slots.push({ before, token });
      before = token === undefined ? `${before}${part}.` : ".";
    }
    this.#beforeType = before;
  }

  /** Builds a subject from named tokens. */
  build(type: string, params: SubjectParams): string {
    return this.#subject(type, (token) => required(params[token], token, type));
  }

  /** Builds an envelope's subject from its own fields, or else from its payload's. */
  of(envelope: Addressed): string {
    const type = envelope.event_type;
    return this.#subject(type, (token) => {
      if (token === "conductor_id") {
        return required(envelope[this.#conductorField], this.#conductorField, type);
      }
      const preferred = token === "agent_id" ? envelope.source_agent_id : undefined;
      return required(preferred ?? envelope[token] ?? envelope.payload[token], token, type);
    });
  }

  /** A NATS pattern: the tokens given are filled in, the others are `*`, and no type is `>`. */
  pattern(params: SubjectParams, type = ">"): string {
    return this.#fill(
      type,
      (token) => params[token] === undefined ? "*" : parseIdentifier(params[token], token),
    );
  }

  /** The tokens that would build `subject` for `type`, if any would. */
  parse(type: string, subject: string): SubjectParams | undefined {
    const params: SubjectParams = {};
    let at = 0;
    for (const { before, token } of this.#slots) {
      at += before.length;
      const value = subject.slice(at, subject.indexOf(".", at));
      if (!isIdentifier(value)) return undefined;
      params[token] = value;
      at += value.length;
    }
    return this.pattern(params, type) === subject ? params : undefined;
  }

  #fill(type: string, valueOf: (token: string) => string): string {
    let text = "";
    for (const { before, token } of this.#slots) text += before + valueOf(token);
    return text + this.#beforeType + type;
  }

  #subject(type: string, valueOf: (token: string) => string): string {
    const subject = this.#fill(type, valueOf);
    if (subject.length <= SUBJECT_MAX_LENGTH) return subject;
    throw new SubjectTooLongError(
      `The subject would be ${subject.length} bytes, and the limit is ${SUBJECT_MAX_LENGTH}; ` +
        `use shorter identifiers in ${subject}`,
    );
  }
}

function required(value: unknown, field: string, type: string): Identifier {
  if (value !== undefined) return parseIdentifier(value, field);
  throw new BadIdentifierError(`${field} is missing, and the subject of ${type} needs it.`);
}
