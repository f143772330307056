import { BadIdentifierError } from "../errors.ts";
import { quote } from "../json.ts";

/** The longest identifier. The text of a UUID fits. */
export const IDENTIFIER_MAX_LENGTH = 63;

/** A token that is safe in a subject: 1 to 63 of `a-z`, `0-9` and `-`. */
export type Identifier = string;

const GRAMMAR = new RegExp(`^[a-z0-9-]{1,${IDENTIFIER_MAX_LENGTH}}$`);

/** Whether a value satisfies the identifier grammar. */
export function isIdentifier(value: unknown): value is Identifier {
  return typeof value === "string" && GRAMMAR.test(value);
}

/**
 * Returns `text` if it is an identifier.
 *
 * @param field What to call the value in the error.
 * @throws {BadIdentifierError}
 */
export function parseIdentifier(text: unknown, field = "An identifier"): Identifier {
  if (isIdentifier(text)) return text;
  throw new BadIdentifierError(
    `${field} must be 1 to ${IDENTIFIER_MAX_LENGTH} of a-z, 0-9 and "-"; got ${quote(text)}.`,
  );
}
