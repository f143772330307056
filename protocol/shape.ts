import { z } from "zod";
import { Refusal } from "./errors.ts";
import { parseJson } from "./json.ts";

/**
 * The value, if it has the shape.
 *
 * @throws {Refusal} `too_large` for a list that is too long, and `bad_request` for any other fault.
 */
export function shaped<T>(shape: z.ZodType<T>, value: unknown): T {
  const result = shape.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const tooLong = issue.code === "too_big" && issue.origin === "array";
  const place = z.core.toDotPath(issue.path) || "The value";
  throw new Refusal(tooLong ? "too_large" : "bad_request", `${place}: ${issue.message}.`);
}

/** Parses JSON that is no envelope, as strictly as one. @throws {Refusal} `bad_request`, `too_large`. */
export function parseDocument(bytes: Uint8Array): unknown {
  try {
    return parseJson(bytes);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "malformed_envelope") throw error;
    throw new Refusal("bad_request", error.message);
  }
}
