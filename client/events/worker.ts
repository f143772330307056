import { backoffMs, sleep } from "../backoff.ts";
import { isRetryable } from "../exchange.ts";
import type { Consumer, Message } from "./consumer.ts";

const PULL_WAIT_MS = 20_000;
const PULL_MAX = 1000;

/** Does one message's job. The signal aborts when the worker is stopping. */
export type Handler = (message: Message, signal: AbortSignal) => unknown;

/** Options for a worker loop. */
export interface WorkOptions {
  /** How many handlers may run at once: one by default. */
  concurrency?: number;
  /** The pause before a failed message comes again. By default it doubles, from 0.1 s to 10 s. */
  retryDelayMs?: number;
  /** Told when a handler throws or its outcome cannot be reported. By default, the console is. */
  onError?(error: unknown, message: Message): void;
  /** Stops the pulling. The loop ends when the running handlers have. */
  signal?: AbortSignal;
}

/** The loop behind {@link Consumer.work}. */
export async function work(
  consumer: Consumer,
  handler: Handler,
  options: WorkOptions & { signal: AbortSignal },
): Promise<void> {
  const { concurrency = 1, retryDelayMs, onError = report } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1) {
    throw new RangeError("concurrency must be a whole number, 1 or more.");
  }
  const failed = new AbortController(), finished = new AbortController();
  const signal = AbortSignal.any([options.signal, failed.signal]);
  const fail = (error: unknown) => signal.aborted || failed.abort(error);
  const running = new Map<Message, Promise<unknown>>();
  // A message that is being handed back must not have its lease extended past the delay.
  const leased = new Set<Message>();
  let freed = Promise.withResolvers<void>();

  async function handle(message: Message): Promise<void> {
    let succeeded = false;
    leased.add(message);
    try {
      await handler(message, signal);
      succeeded = true;
    } catch (error) {
      if (!signal.aborted) onError(error, message);
    } finally {
      leased.delete(message);
    }
    const delayMs = signal.aborted ? 0 : retryDelayMs ?? Math.ceil(backoffMs(message.delivery - 1));
    await (succeeded ? consumer.ack([message]) : consumer.nak([message], { delayMs }))
      .catch((error) => onError(error, message));
  }

  async function keepLeases(ackWaitMs: number): Promise<void> {
    const patience = { signal: finished.signal, giveUpMs: 0 };
    while (true) {
      // One extension in three may be lost.
      await sleep(Math.min(ackWaitMs / 3, PULL_WAIT_MS), finished.signal);
      if (leased.size === 0) continue;
      await consumer.extend([...leased], patience)
        .catch((error) => isRetryable(error) || Promise.reject(error));
    }
  }

  try {
    keepLeases((await consumer.inspect({ signal })).ack_wait_ms)
      .catch((error) => finished.signal.aborted || fail(error));
    while (!signal.aborted) {
      const max = Math.min(concurrency - running.size, PULL_MAX);
      if (max === 0) {
        await (freed = Promise.withResolvers()).promise;
        continue;
      }
      const messages = await consumer.pull({
        max,
        waitMs: PULL_WAIT_MS,
        giveUpMs: Infinity,
        signal,
      });
      for (const message of messages) {
        const job = handle(message).catch(fail).finally(() => {
          running.delete(message);
          freed.resolve();
        });
        running.set(message, job);
      }
    }
  } catch (error) {
    fail(error);
  }
  await Promise.all(running.values());
  finished.abort();
  failed.signal.throwIfAborted();
}

function report(error: unknown, { offset, delivery }: Message): void {
  console.error(`The message at offset ${offset} failed on delivery ${delivery}:`, error);
}
