/** A request to publish envelopes, and its answer, whichever way it came. */
import { Refusal, type RefusalCode } from "../../protocol/errors.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Broker } from "../broker.ts";
import { type Fence, publishEnvelopes } from "../journal/intake.ts";

/** An answer, in HTTP's terms. */
export interface Published {
  status: number;
  type: string;
  body: string;
  /** The code of each line that was refused. */
  refusals: RefusalCode[];
}

/** @throws {Refusal} If the envelope is refused. */
export async function publishOne(
  broker: Broker,
  bytes: Uint8Array,
  fence?: Fence,
): Promise<Published> {
  const [result] = await publishEnvelopes(broker, [bytes], fence);
  if (result instanceof Refusal) throw result;
  const status = result.offset === undefined ? 202 : result.duplicate ? 200 : 201;
  return { status, type: "application/json", body: JSON.stringify(result), refusals: [] };
}

/** Answers each line of NDJSON with a line: a receipt or a refusal. */
export async function publishLines(
  broker: Broker,
  bytes: Uint8Array,
  fence?: Fence,
): Promise<Published> {
  const results = await publishEnvelopes(broker, splitLines(bytes), fence);
  const body = results.map((result) => `${JSON.stringify(result)}\n`).join("");
  const refusals = results.filter((result) => result instanceof Refusal).map(({ code }) => code);
  return { status: 200, type: "application/x-ndjson", body, refusals };
}

/**
 * The lines of NDJSON that hold anything.
 *
 * @throws {Refusal} `too_large` if there are too many.
 */
export function splitLines(bytes: Uint8Array): Uint8Array[] {
  const lines: Uint8Array[] = [];
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    while (BLANK.has(bytes[start])) start++;
    end = bytes.indexOf(NEWLINE, start);
    if (end < 0) end = bytes.length;
    const line = bytes.subarray(start, end);
    if (line.length === 0 || isLoneBom(line)) continue;
    if (lines.push(line) > LIMITS.requestItems) {
      throw new Refusal(
        "too_large",
        `A request holds at most ${LIMITS.requestItems} lines; send several.`,
      );
    }
  }
  return lines;
}

const NEWLINE = 0x0a;
const BLANK = new Set([0x20, 0x09, 0x0d, NEWLINE]);

function isLoneBom(line: Uint8Array): boolean {
  return line[0] === 0xef && new TextDecoder().decode(line).trim() === "";
}
