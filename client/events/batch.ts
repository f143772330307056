import { type Problem, Refusal } from "../../protocol/errors.ts";
import type { Connection } from "../connection.ts";
import { ConnectionError } from "../exchange.ts";
import { textLines } from "../ndjson.ts";

/** The broker's word that it has an envelope. */
export interface Receipt {
  event_id: string;
  /** Absent for a `core` type, which is relayed and not stored. */
  offset?: number;
  /** Whether the broker had it already, as after a retry. */
  duplicate?: boolean;
}

/**
 * Sends signed envelopes in one request, again and again while any meets a passing refusal.
 *
 * @param lines One envelope each, with no line break.
 * @returns What became of each. It never rejects: an outage is the outcome of every line it hit.
 */
export async function sendBatch(
  connection: Connection,
  lines: string[],
): Promise<(Receipt | Error)[]> {
  if (lines.length === 0) return [];
  // The first receipt is kept: later ones would call an envelope a duplicate of itself.
  const receipts: (Receipt | undefined)[] = [];
  async function read(response: Response): Promise<(Receipt | Refusal)[]> {
    const answers = (await Array.fromAsync(textLines(response))).map(parseAnswer);
    if (answers.length !== lines.length) throw new ConnectionError("The answer was cut short.");
    const outcomes = answers.map((answer, at) =>
      receipts[at] ?? ("code" in answer ? Refusal.from(answer) : receipts[at] = answer)
    );
    const passing = outcomes.find((outcome) =>
      outcome instanceof Refusal && (outcome.retryable || outcome.code === "not_leader")
    );
    if (passing) throw passing;
    return outcomes;
  }
  try {
    return await connection.read("POST", "/v1/events", read, {
      body: lines.join("\n"),
      headers: { "Content-Type": "application/x-ndjson" },
      anonymous: true,
    });
  } catch (error) {
    return lines.map((_, at) => receipts[at] ?? error as Error);
  }
}

function parseAnswer(line: string): Receipt | Problem {
  try {
    return JSON.parse(line);
  } catch (cause) {
    throw new ConnectionError("The answer was cut short, or is not a broker's.", { cause });
  }
}
