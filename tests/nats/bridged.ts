// A broker bridged to real servers, and what a plain client sees of it.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Api, textsOf } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { startNats } from "../support/nats.ts";

export const EVENTS = "OL_EVENTS_ops";
export const COMMANDS = "OL_COMMANDS_ops";

/** Waits until `check` neither throws nor gives something false, and returns what it gave. */
export async function eventually(check) {
  for (const deadline = Date.now() + 60_000;; await sleep(50)) {
    try {
      const result = await check();
      assert.notEqual(result, false, `Never true: ${check}`);
      return result;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** A logger that keeps its lines. */
export function keptLog() {
  const lines: string[] = [];
  const keep = (level) => (message) => void lines.push(`${level}: ${message}`);
  const said = (pattern) => eventually(() => assert.match(lines.join("\n"), pattern));
  return { lines, said, info: keep("info"), warn: keep("warn"), error: keep("error") };
}

/** The JetStream API, as one of the configuration's users. */
export async function manage(nats, user = "broker") {
  const { jetstreamManager } = await import("@nats-io/jetstream");
  const connection = await nats.connect(user);
  const manager = await jetstreamManager(connection, { checkAPI: false, timeout: 2000 });

  async function read(stream) {
    const { first_seq, messages } = (await manager.streams.info(stream)).state;
    return await Promise.all(
      Array.from(
        { length: messages },
        (_, i) => manager.streams.getMessage(stream, { seq: first_seq + i }),
      ),
    );
  }
  const envelopes = async (stream) => (await read(stream)).map((message) => message.json());
  /** Waits until the stream's chat messages are just these. */
  const holds = (texts, stream = EVENTS) =>
    eventually(async () => assert.deepEqual(textsOf(await envelopes(stream)), texts));
  const { streams, consumers } = manager;
  return { connection, streams, consumers, client: manager.jetstream(), read, envelopes, holds };
}

export async function bridged(
  { servers = {}, bridge = {}, ...options }: Record<string, unknown> = {},
) {
  await using stack = new AsyncDisposableStack();
  const nats = stack.use(await startNats(servers));
  const admin = await manage(nats);
  const log = keptLog();
  const settings = { log, nats: { ...nats.options, ...bridge as object }, ...options };
  const broker = stack.use(await startBroker(settings));
  const root = await Api.of(broker);
  const kept = stack.move();
  return { nats, admin, log, broker, root, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

export const numbered = (count, from = 0) => Array.from({ length: count }, (_, i) => `${from + i}`);

/** Publishes chat messages in one request. */
export async function sayAll(api, texts) {
  const envelopes = await Promise.all(
    texts.map((text) => api.envelope({ payload: { role: "human", text } })),
  );
  const { body } = await api.sendLines(envelopes);
  assert.equal(body.filter(({ offset }) => offset).length, texts.length);
}

/** Makes the stream of `ops` as an operator might. */
export function addEvents(admin, root, config = {}) {
  const subjects = ["audit.>", "conductor.*.result.>", "thread.>"].map((rest) =>
    root.subject(rest)
  );
  return admin.streams.add({ name: EVENTS, subjects, ...config });
}
