import { Refusal } from "./errors.ts";
import { LIMITS } from "./limits.ts";

const QUOTE = 0x22, COLON = 0x3a, BACKSLASH = 0x5c, MINUS = 0x2d, ZERO = 0x30, NINE = 0x39;
const OPEN_ARRAY = 0x5b, CLOSE_ARRAY = 0x5d, OPEN_OBJECT = 0x7b, CLOSE_OBJECT = 0x7d;
const COMMA = 0x2c, SPACE = 0x20;

/** Every integer of this many digits is exact as a double. */
const SAFE_DIGITS = 15;

/**
 * Looks through JSON text, without building anything, for what `JSON.parse` would either hide or
 * pay dearly for. Syntax is left to the parser.
 *
 * @returns The number of object members written, repeated keys included.
 */
export function scan(text: string): number {
  let depth = 0, values = 0, members = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) {
      at = closingQuote(text, at);
      values++;
    } else if (char === COLON) {
      members++;
    } else if (char === OPEN_OBJECT || char === OPEN_ARRAY) {
      if (++depth > LIMITS.jsonDepth) throw tooLarge(`${LIMITS.jsonDepth} levels`);
      values++;
    } else if (char === CLOSE_OBJECT || char === CLOSE_ARRAY) {
      depth--;
    } else if (char > SPACE && char !== COMMA) {
      const start = at;
      while (at + 1 < text.length && !endsLiteral(text.charCodeAt(at + 1))) at++;
      const numeric = char === MINUS || (char >= ZERO && char <= NINE);
      if (numeric && at - start >= SAFE_DIGITS) checkInteger(text.slice(start, at + 1));
      values++;
    }
    // Keys were counted as values, and each has one colon.
    if (values - members > LIMITS.jsonValues) throw tooLarge(`${LIMITS.jsonValues} values`);
  }
  return members;
}

/** Finds the first key that well-formed JSON text repeats within one object. */
export function repeatedKey(text: string): string | undefined {
  const open: Set<string>[] = [];
  let lastString = "";
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === OPEN_OBJECT) open.push(new Set());
    else if (char === CLOSE_OBJECT) open.pop();
    else if (char === QUOTE) lastString = text.slice(at, (at = closingQuote(text, at)) + 1);
    else if (char === COLON) {
      const key: string = JSON.parse(lastString);
      const keys = open.at(-1)!;
      if (keys.has(key)) return key;
      keys.add(key);
    }
  }
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

function endsLiteral(char: number): boolean {
  return char === COMMA || char === CLOSE_OBJECT || char === CLOSE_ARRAY || char <= SPACE;
}

/**
 * An integer must keep its value through RFC 8785, which prints the shortest digits of the nearest
 * double. Asking instead whether the double is exact would refuse some canonical forms.
 */
function checkInteger(literal: string): void {
  const digits = /^-?(\d+)$/.exec(literal)?.[1];
  if (digits === undefined) return;
  const [shortest] = Number(digits).toExponential().replace(".", "").split("e");
  if (shortest.padEnd(digits.length, "0") === digits) return;
  throw new Refusal(
    "malformed_envelope",
    `The integer ${literal.slice(0, 40)} would change as a double; send it as a string.`,
  );
}

function tooLarge(limit: string): Refusal {
  return new Refusal("too_large", `The JSON has more than ${limit}; split or flatten it.`);
}
