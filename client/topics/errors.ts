import { Refusal } from "../../protocol/errors.ts";

/** What was wrong with something that the broker sent. */
export type TopicFault =
  | "invalid_signature"
  | "wrong_topic"
  | "malformed_event"
  | "too_large"
  | "missing_parents"
  | "missing_blocks"
  | "false_receipt";

/** The broker sent what no honest broker and writer would. None of it reaches the application. */
export class TopicIntegrityError extends Error {
  override name = "TopicIntegrityError";
  readonly code: TopicFault;
  /** The ids behind `missing_parents` and `missing_blocks`. */
  readonly missing: string[];

  constructor(
    code: TopicFault,
    message: string,
    options: { missing?: string[] } & ErrorOptions = {},
  ) {
    super(message, options);
    this.code = code;
    this.missing = options.missing ?? [];
  }
}

/** Runs a decoder over the broker's bytes, so that its failure cannot pass for the broker's refusal. */
export function distrust<T>(decode: () => T): T {
  try {
    return decode();
  } catch (cause) {
    throw distrusted(cause);
  }
}

/** What {@link distrust} throws for a decoder's error. */
export function distrusted(cause: unknown): unknown {
  if (!(cause instanceof Refusal)) return cause;
  const code = cause.code === "too_large" ? "too_large" : "malformed_event";
  return new TopicIntegrityError(code, `Cannot open what the broker sent. ${cause.message}`, {
    cause,
  });
}
