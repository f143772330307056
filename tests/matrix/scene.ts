// A tenant with something of every kind in it, and a well-formed request for any route.
import type { Route } from "../../http/route.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { blockFromContent, inspectEvent } from "../../protocol/topic/mod.ts";
import { QUIET } from "../replication/support.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { createDag } from "../support/dag.ts";

export const TEXT = "confidential-text";
export const THREAD = "confidential-thread";
const CONSUMER = "workspaces/ops/consumers/confidential-consumer";

export async function createScene(options = {}) {
  const others = {
    neighbour: generateCredential("neighbour"),
    attested: { ...generateCredential("acme"), trust_domain: "saas-attested" as const },
    operator: generateCredential("acme"),
  };
  let ahead = 0;
  const broker = await startBroker({
    clock: () => Date.now() + ahead,
    operator: others.operator.x,
    metrics: true,
    log: QUIET,
    ...options,
    roots: [
      { tenant: "neighbour", publicKey: others.neighbour.x },
      { tenant: "acme", trustDomain: "saas-attested", publicKey: others.attested.x },
    ],
  });
  const root = await Api.of(broker);
  const [neighbour, attested, operator] = await Promise.all(
    Object.values(others).map((credential) => Api.of({ url: broker.url, credential })),
  );

  const offset = await root.say(TEXT, { thread_id: THREAD });
  const asked = await root.publish({
    event_type: "question.requested",
    thread_id: THREAD,
    payload: { interaction_id: "q1", agent_id: "a1", question: TEXT, on_timeout: "deny" },
  });
  if (asked.status !== 201) throw new Error(asked.text);
  const dag = await createDag();
  const commit = await dag.commit();
  await root.ok("POST", `${dag.path}/events`, commit.bytes);
  const [block] = inspectEvent(commit.bytes).blocks;
  const ids = [block.id];

  const params = {
    tenant: "acme",
    workspace: "ops",
    topic: dag.id,
    commit: commit.id,
    name: CONSUMER.split("/").at(-1),
    key_id: root.signer.keyId,
    "path+": "envelope.json",
    file: "app.css",
  };
  const definition = { subject: root.subject("thread.>") };
  /** By the last part of the path. */
  const bodies = {
    subscribe: { subjects: [{ workspace: "ops" }] },
    ":name": definition,
    ...Object.fromEntries(
      ["ack", "nak", "extend", "retry"].map((name) => [name, { offsets: [offset] }]),
    ),
    events: commit.bytes,
    refresh: await dag.refresh([commit]),
    blocks: blockFromContent(block.content),
    exist: { ids },
    get: { ids },
  };

  return {
    broker,
    root,
    neighbour,
    attested,
    operator,
    dag,
    commit,
    params,
    bodies,
    advanceClock: (ms: number) => void (ahead += ms),
    /** Brings back the consumer, which a request may have deleted. */
    async reset() {
      await root.ok("PUT", CONSUMER, definition);
      await root.ok("POST", `${CONSUMER}/pull`, { max: 1 });
    },
    /** Sends the route's sample request. Of a live stream, it reads only the beginning. */
    async request(route: Route, token?: string, changes: Record<string, unknown> = {}) {
      const { query = "", body = route.body && bodies[route.path.split("/").at(-1)] } = changes;
      const path = route.path.replace(/:([^/]+)/g, (_, name) => changes[name] ?? params[name]);
      const response = await fetch(`${broker.url}${path}${query}`, {
        method: route.method,
        headers: token ? { authorization: `Bearer ${token}` } : {},
        body: body instanceof Uint8Array ? body as BodyInit : JSON.stringify(body),
      });
      let text = "";
      for await (const part of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        text += part;
        if (path.endsWith("/subscribe") && text.endsWith("\n")) break;
      }
      const code = response.ok ? "ok" : text && JSON.parse(text).code;
      return { status: response.status, code, text };
    },
    [Symbol.asyncDispose]: () => broker[Symbol.asyncDispose](),
  };
}
