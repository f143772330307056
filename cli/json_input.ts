import { Buffer } from "node:buffer";
import { Refusal } from "../protocol/errors.ts";
import { isJsonObject, type JsonObject, readJson } from "../protocol/json.ts";
import { LIMITS } from "../protocol/limits.ts";

/** An object from the input, or why it could not be read. */
export interface InputItem {
  /** Where it starts, from 1. */
  line: number;
  bytes: number;
  value: JsonObject | Refusal;
  /** Of an object that could be read. */
  text?: string;
}

const [CR, LF, QUOTE, BACKSLASH, OPEN, CLOSE] = new TextEncoder().encode('\r\n"\\{}');
const byteSet = (text: string) => new Set(new TextEncoder().encode(text));
/** What may stand between objects. Brackets and commas make an array read as its items do. */
const BETWEEN = byteSet(" \t\r\n\uFEFF[],");
const BEFORE_A_VALUE = byteSet("[,:");
const SPACE = 0x20;

/**
 * Reads JSON objects as they arrive: NDJSON, pretty-printed objects one after another, or an array.
 * This only finds where each ends, and `readJson` judges it, so a broken one spoils no other.
 */
export async function* jsonObjects(input: AsyncIterable<Uint8Array>): AsyncGenerator<InputItem> {
  let line = 1, firstLine = 0, depth = 0, size = 0;
  let inString = false, escaped = false, previous = LF, lastMark = OPEN;
  let parts: Uint8Array[] = [];

  function keep(part: Uint8Array): void {
    size += part.length;
    if (size <= LIMITS.envelopeBytes) parts.push(part);
  }

  function finish(part: Uint8Array): InputItem {
    keep(part);
    const item = { line: firstLine, bytes: size, ...parse(parts, size) };
    parts = [];
    firstLine = depth = size = 0;
    inString = escaped = false;
    return item;
  }

  for await (const chunk of input) {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      if (inString && !escaped) at = endOfPlainText(chunk, at);
      const byte = chunk[at];
      // A brace at the margin starts afresh, unless it continues a pretty-printed object.
      if (firstLine && previous === LF && byte === OPEN) {
        const continues = line > firstLine + 1 && BEFORE_A_VALUE.has(lastMark);
        if (!continues) yield finish(chunk.subarray(start, at));
      }
      // Most input has an object on each line, which need not be walked through.
      const end = !firstLine && previous === LF && byte === OPEN ? endOfLine(chunk, at) : -1;
      const whole = end > at && parse([chunk.subarray(at, end)], end - at);
      if (whole && whole.text) {
        yield { line, bytes: end - at, ...whole };
        [at, previous] = [end - 1, CLOSE];
        continue;
      }
      if (!firstLine && !BETWEEN.has(byte)) [firstLine, start] = [line, at];
      previous = byte;
      if (byte === LF) {
        if (firstLine && depth <= 0) yield finish(chunk.subarray(start, at));
        inString = escaped = false;
        line++;
      } else if (escaped) {
        escaped = false;
      } else if (inString) {
        escaped = byte === BACKSLASH;
        inString = byte !== QUOTE;
      } else if (firstLine && byte > SPACE) {
        lastMark = byte;
        if (byte === QUOTE) inString = true;
        else if (byte === OPEN) depth++;
        else if (byte === CLOSE && --depth === 0) yield finish(chunk.subarray(start, at + 1));
      }
    }
    if (firstLine) keep(chunk.subarray(start));
  }
  if (firstLine) yield finish(new Uint8Array());
}

/** Where a line's text ends, if that is in this chunk and with a closing brace; or else -1. */
function endOfLine(chunk: Uint8Array, at: number): number {
  const feed = chunk.indexOf(LF, at);
  const end = chunk[feed - 1] === CR ? feed - 1 : feed;
  return chunk[end - 1] === CLOSE ? end : -1;
}

/** Most of the input lies within strings. This passes over it, at most to the last byte. */
function endOfPlainText(chunk: Uint8Array, at: number): number {
  for (const last = chunk.length - 1; at < last; at++) {
    const byte = chunk[at];
    if (byte === QUOTE || byte === BACKSLASH || byte === LF) break;
  }
  return at;
}

function parse(parts: Uint8Array[], size: number): Pick<InputItem, "value" | "text"> {
  try {
    if (size > LIMITS.envelopeBytes) {
      throw new Refusal("too_large", `An event may have at most ${LIMITS.envelopeBytes} bytes.`);
    }
    const { value, text } = readJson(parts.length === 1 ? parts[0] : Buffer.concat(parts));
    if (isJsonObject(value)) return { value, text };
    throw new Refusal("malformed_envelope", "Each payload or envelope must be a JSON object.");
  } catch (error) {
    if (error instanceof Refusal) return { value: error };
    throw error;
  }
}
