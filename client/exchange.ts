import { type Problem, Refusal } from "../protocol/errors.ts";

/** An upload is given time to go at this rate, for `fetch` does not report its progress. */
const SLOWEST_UPLOAD_BYTES_PER_MS = 16;

/** No broker answered: the network failed or stalled, or something else is at that address. */
export class ConnectionError extends Error {
  override name = "ConnectionError";
  /** Whether the same request may succeed later. */
  readonly retryable: boolean;

  constructor(message: string, options: ErrorOptions & { retryable?: boolean } = {}) {
    super(message, options);
    this.retryable = options.retryable ?? true;
  }
}

/** Whether an error is one that waiting may cure. */
export function isRetryable(error: unknown): error is Refusal | ConnectionError {
  return (error instanceof Refusal || error instanceof ConnectionError) && error.retryable;
}

/** One request, ready to send. */
export interface Exchange {
  method: string;
  headers: Headers;
  body?: string | Uint8Array;
  signal: AbortSignal;
  /** The longest silence to bear, before the answer or within it. */
  timeoutMs: number;
}

/**
 * Sends one request. Both it and later reads of its body fail with a {@link ConnectionError} when
 * the network fails or falls silent. Time that the caller takes between reads does not count.
 */
export async function exchange(url: URL, request: Exchange): Promise<Response> {
  const { method, headers, body, signal, timeoutMs } = request;
  const stall = new AbortController();

  async function watched<T>(step: Promise<T>, limitMs: number): Promise<T> {
    const timer = setTimeout(() => stall.abort(), limitMs);
    try {
      return await step;
    } catch (cause) {
      signal.throwIfAborted();
      const why = stall.signal.aborted ? `silent for ${timeoutMs / 1000} s` : rootCause(cause);
      throw new ConnectionError(`Cannot reach the broker at ${url.origin}: ${why}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  const response = await watched(
    fetch(url, {
      method,
      headers,
      body: body as BodyInit | undefined,
      // A token goes only where the user said.
      redirect: "manual",
      signal: AbortSignal.any([signal, stall.signal]),
    }),
    timeoutMs + (body?.length ?? 0) / SLOWEST_UPLOAD_BYTES_PER_MS,
  );
  if (!response.body || response.status === 204) return response;
  const reader = response.body.getReader();
  const guarded = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const { done, value } = await watched(reader.read(), timeoutMs);
        if (done) controller.close();
        else controller.enqueue(value);
      },
      // A body that has already failed needs no cancelling.
      cancel: (reason) => reader.cancel(reason).catch(() => {}),
    },
    { highWaterMark: 0 },
  );
  return new Response(guarded, response);
}

/** The error that an unsuccessful answer stands for. */
export async function errorFrom(response: Response, url: URL): Promise<Refusal | ConnectionError> {
  const { status } = response;
  const problem: Partial<Problem> | undefined = await response.json().catch(() => undefined);
  if (typeof problem?.code === "string" && typeof problem.detail === "string") {
    return Refusal.from(problem as Problem);
  }
  return new ConnectionError(
    `${url.origin} answered HTTP ${status}, and not as a Countersign broker does; check the URL.`,
    { retryable: status >= 500 || status === 429 },
  );
}

/** Runtimes wrap the useful part, such as "connection refused", in "fetch failed". */
function rootCause(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? rootCause(error.cause) : error.message || error.name;
}
