import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { OpenBrokerOptions } from "../../mod.ts";
import { Registry } from "../../protocol/envelope/registry.ts";
import { collectRegistrySource } from "../../protocol/envelope/source.ts";
import { BUILD_REGISTRY, reading } from "../protocol/envelope_fixtures.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { until } from "../topics/support.ts";

/** Two brokers on one database, and the root's way in to each. `other` is the second's URL for it. */
export async function startPair(store: string, other = store, options: OpenBrokerOptions = {}) {
  await using stack = new AsyncDisposableStack();
  const first = stack.use(await startBroker({ ...options, store }));
  const second = stack.use(await startBroker({ ...options, store: other }));
  const a = await Api.of(first);
  const b = via(second, a);
  const held = stack.move();
  return { a, b, first, second, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

/** Options for a broker that knows the `core` type `typing`. */
export async function withTyping(): Promise<OpenBrokerOptions> {
  return { registry: new Registry(await collectRegistrySource(reading(BUILD_REGISTRY))) };
}

export function typing(api: Api, text = "") {
  return api.envelope({ event_type: "typing", source_agent_id: "a1", payload: { text } });
}

/** The same key, at another broker. */
export function via({ url }: { url: string }, api: Api): Api {
  return new Api(url, api.signer);
}

/** Sends an envelope again for as long as the answer is 503, and returns the first other one. */
export async function insist(api: Api, envelope: object) {
  let answer;
  await until(async () => (answer = await api.send(envelope)).status !== 503);
  assert.ok(answer.status < 300, answer.text);
  return answer;
}

/** The network before a Postgres server. It can fail once, where the client sends some text. */
export async function startWire(serverUrl: string) {
  const url = new URL(serverUrl);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  let fault: { text: string; strike(client: Socket, server: Socket, data: Uint8Array): void };

  const listener = createServer((client) => {
    const server = connect(port, "127.0.0.1");
    for (const socket of [client, server]) sockets.add(socket.setNoDelay().on("error", () => {}));
    server.pipe(client);
    client.on("data", (data: Uint8Array & { includes(text: string): boolean }) => {
      if (!fault || !data.includes(fault.text)) return void server.write(data);
      const { strike } = fault;
      fault = undefined;
      strike(client, server, data);
    });
    client.on("end", () => server.end());
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  url.port = String((listener.address() as AddressInfo).port);

  return {
    url: url.href,
    /** The server gets everything, and the client is cut off once the server has answered. */
    loseAnswerTo(text: string) {
      fault = {
        text,
        strike(client, server, data) {
          server.unpipe(client).on("data", () => client.destroy()).resume().write(data);
        },
      };
    },
    /** The server gets half of the message and then silence. Resolves when that has happened. */
    freezeWithin(text: string) {
      return new Promise<void>((resolve) => {
        fault = {
          text,
          strike(client, server, data) {
            client.removeAllListeners("data").removeAllListeners("end");
            server.write(data.subarray(0, data.length / 2), () => resolve());
          },
        };
      });
    },
    [Symbol.dispose]() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
