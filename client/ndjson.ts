import { Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";

/** Room for the largest request, should it come back in base64 on one line. */
const MAX_LINE_LENGTH = 2 * LIMITS.requestBytes;

/**
 * The lines of an answer that are not blank, as they arrive. Leaving the loop cancels the answer.
 *
 * @throws {Refusal} `too_large` if a line never ends.
 */
export async function* textLines(response: Response): AsyncGenerator<string> {
  if (!response.body) return;
  let unfinished = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    for (const line of lines) if (line.trim()) yield line;
    if (unfinished.length > MAX_LINE_LENGTH) {
      throw new Refusal("too_large", "The broker sent a longer line than the protocol allows.");
    }
  }
  if (unfinished.trim()) yield unfinished;
}

/** The values of an NDJSON answer, as they arrive. */
export async function* jsonLines<T>(response: Response): AsyncGenerator<T> {
  for await (const line of textLines(response)) yield JSON.parse(line);
}
