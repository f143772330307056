/** The peer: nats-server with `sync_interval: always`, and the gateway in front of it. */
import { jetstream, type JetStreamClient, jetstreamManager } from "@nats-io/jetstream";
import { startNats } from "../../tests/support/nats.ts";
import { type Server, startServer } from "./process.ts";

export const STREAM = "bench";

/** A server with one empty stream on disk, which takes every subject of the protocol. */
export async function startJetStream() {
  const server = await startNats();
  const connection = await server.connect("broker");
  const manager = await jetstreamManager(connection);
  await manager.streams.add({ name: STREAM, subjects: ["ol.v1.>"] });
  return { ...server, connection, manager, client: jetstream(connection, { timeout: 60_000 }) };
}

export async function startGateway(): Promise<Server> {
  await using stack = new AsyncDisposableStack();
  const { options } = stack.use(await startJetStream());
  const gateway = stack.use(await startServer("bench/gateway/main.ts", [JSON.stringify(options)]));
  const owned = stack.move();
  return { ...gateway, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

/** Publishes with 1,000 messages in flight, and checks nothing. */
export async function fill(
  client: JetStreamClient,
  messages: Iterable<{ subject: string; data: Uint8Array | string }>,
): Promise<void> {
  const queue = Iterator.from(messages);
  let count = 0;
  await Promise.all(Array.from({ length: 1000 }, async () => {
    for (const { subject, data } of queue) {
      await client.publish(subject, data, { msgID: String(count++) });
    }
  }));
}

/** Reads so many messages from the stream's start with an ordered consumer. */
export async function replay(
  client: JetStreamClient,
  count: number,
  use: (message: { json(): unknown }) => void,
  ready: () => void = () => {},
): Promise<void> {
  const consumer = await client.consumers.get(STREAM);
  const done = Promise.withResolvers<void>();
  const messages = await consumer.consume({
    max_messages: 2000,
    callback(message) {
      use(message);
      if (--count === 0) done.resolve();
    },
  });
  ready();
  await done.promise;
  await messages.close();
}
