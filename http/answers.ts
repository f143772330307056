/** The forms that answers take. */
import { Buffer } from "node:buffer";
import type { Receipt } from "../actors/journal/draft.ts";
import { SMALL_BYTES } from "../actors/memory.ts";
import type { Refusal } from "../protocol/errors.ts";
import { release } from "../store/garbage.ts";
import type { Call } from "./call.ts";
import { paced } from "./paced.ts";
import { type Chunk, lengthOf } from "./slices.ts";

export const JSON_TYPE = "application/json";
export const NDJSON_TYPE = "application/x-ndjson";
export const BINARY_TYPE = "application/octet-stream";

/** @param onSent For a long body, is called once the last of it has been taken. */
export function text(
  type: string,
  body: string | readonly string[] | null,
  status = 200,
  headers?: Record<string, string>,
  onSent?: () => void,
): Response {
  headers = { "Content-Type": type, ...headers };
  const first = typeof body === "string" ? [body] : body ?? [];
  if (lengthOf(first) <= SMALL_BYTES) {
    return new Response(body === null ? null : first.join(""), { status, headers });
  }
  // With its length known, a reader need not gather the answer from chunks.
  headers["Content-Length"] = String(first.reduce((sum, one) => sum + Buffer.byteLength(one), 0));
  return new Response(paced(undefined, { first, onSent }), { status, headers });
}

export function json(value: unknown, status = 200): Response {
  return text(JSON_TYPE, JSON.stringify(value), status);
}

/** 201 with the offset, or 200 for a repeat. */
export function recorded({ offset, duplicate }: Receipt): Response {
  return json({ offset }, duplicate ? 200 : 201);
}

export function problem(refusal: Refusal): Response {
  const response = text("application/problem+json", JSON.stringify(refusal), refusal.status);
  if (refusal.retryable) response.headers.set("Retry-After", "1");
  if (refusal.status === 401) response.headers.set("WWW-Authenticate", "Bearer");
  return response;
}

/**
 * Streams chunks at the reader's pace. If making them fails, the connection is broken off, so that
 * a part can never pass for the whole.
 *
 * @param cancel Called if the reader goes away.
 */
export function streamed(
  type: string,
  chunks: AsyncIterable<Chunk | Uint8Array | string>,
  cancel?: AbortController,
): Response {
  const body = paced(chunks[Symbol.asyncIterator](), { cancel });
  // Compression and proxies' buffers would hold events back.
  const headers = {
    "Content-Type": type,
    "Cache-Control": "no-store, no-transform",
    "X-Accel-Buffering": "no",
  };
  return new Response(body, { headers });
}

/** The two forms of a value that can travel as bytes. */
export interface Forms<Item> {
  /** In pieces. Large buffers are freed once they have gone, so nothing else may need them. */
  binary(item: Item): Uint8Array[];
  /** As JSON text. */
  readable(item: Item): string;
}

/** Streams pages of values: back to back if `Accept` asks for bytes, and otherwise as NDJSON. */
export function listed<Item>(
  call: Call,
  pages: AsyncIterable<Item[]> | Iterable<Item[]>,
  forms: Forms<Item>,
): Response {
  const binary = call.mentions("accept", BINARY_TYPE);
  async function* chunks() {
    for await (const page of pages) {
      if (!binary) {
        yield page.map((item) => `${forms.readable(item)}\n`);
        continue;
      }
      const pieces: Uint8Array[] = [];
      for (const item of page) pieces.push(...forms.binary(item));
      yield pieces;
      // They have gone out as copies, and their memory can serve the next while it is warm.
      for (const { buffer } of pieces) if (buffer.byteLength > SMALL_BYTES) release(buffer);
    }
  }
  return streamed(binary ? BINARY_TYPE : NDJSON_TYPE, chunks());
}
