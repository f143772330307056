import { Refusal } from "../errors.ts";
import { quote } from "../json.ts";

/** The NATS limit on a subject, in bytes. */
export const SUBJECT_MAX_LENGTH = 255;

/** The tokens of a NATS pattern: `*` stands for one token, and a final `>` for one or more. */
export type Pattern = readonly string[];

/** Whether text may stand between two dots of a subject. */
export function isSubjectToken(text: string): boolean {
  return /^[\w-]+$/.test(text);
}

/**
 * Splits a NATS pattern into its tokens.
 *
 * @throws {Refusal} `bad_request` if it is not one.
 */
export function parsePattern(text: string): Pattern {
  const refuse = (cause: string) =>
    new Refusal("bad_request", `The subject pattern ${quote(text)} ${cause}.`);
  if (typeof text !== "string") throw refuse("must be a string");
  if (text.length > SUBJECT_MAX_LENGTH) throw refuse(`is over ${SUBJECT_MAX_LENGTH} bytes long`);
  const tokens = text.split(".");
  for (const [index, token] of tokens.entries()) {
    if (token === ">") {
      if (index < tokens.length - 1) throw refuse('may have ">" only as its last token');
    } else if (token !== "*" && !isSubjectToken(token)) {
      throw refuse(`has the token ${quote(token)}; use letters, digits, "-" and "_", or "*" alone`);
    }
  }
  return tokens;
}

/** Whether a subject is one of those that a pattern stands for. */
export function matches(pattern: Pattern, subject: string): boolean {
  let start = 0;
  for (const token of pattern) {
    if (start >= subject.length) return false;
    if (token === ">") return true;
    const dot = subject.indexOf(".", start);
    const end = dot < 0 ? subject.length : dot;
    if (token !== "*" && (end - start !== token.length || !subject.startsWith(token, start))) {
      return false;
    }
    start = end + 1;
  }
  return start > subject.length;
}

/** Whether every subject that matches `inner` also matches `outer`. */
export function covers(outer: Pattern, inner: Pattern): boolean {
  const shared = intersect(outer, inner);
  return shared?.length === inner.length && shared.every((token, at) => token === inner[at]);
}

/** The pattern of the subjects that match both, if there are any. */
export function intersect(a: Pattern, b: Pattern): Pattern | undefined {
  const shared: string[] = [];
  for (let at = 0; at < a.length && at < b.length; at++) {
    if (a[at] === ">") return shared.concat(b.slice(at));
    if (b[at] === ">") return shared.concat(a.slice(at));
    if (a[at] !== b[at] && a[at] !== "*" && b[at] !== "*") return undefined;
    shared.push(a[at] === "*" ? b[at] : a[at]);
  }
  return a.length === b.length ? shared : undefined;
}
