import { type ClientOptions, connect } from "../../client/mod.ts";
import { startBroker } from "../support/broker.ts";

/** A broker, its root's client in the thread `t1` of `ops`, and a way to make more clients. */
export async function startTeam(options = {}) {
  const stack = new AsyncDisposableStack();
  const broker = stack.use(await startBroker(options));
  const join = async (credential, more: Partial<ClientOptions> = {}) =>
    stack.use(
      await connect({
        url: broker.url,
        credential,
        workspace: "ops",
        defaults: { thread_id: "t1", source_agent_id: "ada" },
        ...more,
      }),
    );
  const root = await join(broker.credential);
  const hire = async (capabilities: string[], limits = {}) =>
    join(await root.delegate({ capabilities, ...limits }));
  return { broker, root, join, hire, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

/** Publishes a chat message. */
export const say = (client, text: string, fields = {}) =>
  client.publish("chat.message", { role: "agent", text }, fields);

/** The texts of the chat messages in a stream, up to `count` of them. */
export async function texts(stream, count = Infinity): Promise<string[]> {
  const found = [];
  for await (const { envelope } of stream) {
    if (envelope.event_type !== "chat.message") continue;
    if (found.push(envelope.payload.text) === count) break;
  }
  return found;
}

/** The first envelope of a type in a stream. */
export async function first(stream, type: string) {
  for await (const { envelope } of stream) if (envelope.event_type === type) return envelope;
}

/** A go-between on loopback that sees each of the broker's answers, and may change it. */
export function startRelay(url: string, meddle: (path: string, answer: Response) => unknown) {
  const stop = new AbortController();
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const body = request.body && await request.bytes();
    const { signal } = stop;
    const answer = await fetch(new URL(pathname + search, url), { method, headers, body, signal });
    return await meddle(pathname, answer) as Response ?? answer;
  });
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    [Symbol.asyncDispose]() {
      stop.abort();
      return server.shutdown();
    },
  };
}
