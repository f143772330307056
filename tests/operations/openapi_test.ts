import assert from "node:assert/strict";
import { jsonLines } from "../../client/ndjson.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Signer } from "../../protocol/keys/signer.ts";
import { blockFromContent, idText, sealObject } from "../../protocol/topic/mod.ts";
import { assertRefused, inMs } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { BINARY, createDag, joined, randomBytes } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";
import { CheckedApi, Contract } from "./contract.ts";

const W = "workspaces/ops";

async function checked({ url, credential }) {
  const contract = new Contract(await (await fetch(`${url}/openapi.json`)).json());
  return Object.assign(new CheckedApi(url, await Signer.from(credential)), { contract });
}

async function tourEnvelopes(api: CheckedApi) {
  const envelope = await api.envelope();
  await api.send(envelope);
  await api.send(envelope);
  assertRefused(await api.send({ ...envelope, sequence: 9 }), 401, "invalid_signature");
  await api.sendLines([await api.envelope(), {}]);
  await api.publish({
    event_type: "question.requested",
    payload: { interaction_id: "q1", agent_id: "a1", question: "Why?", on_timeout: "deny" },
  });
  await api.ok("HEAD", `${W}/events`);
  await api.ok("GET", `${W}/events?offset=-1&live=long-poll`);
  await api.ok("GET", `${W}/events?meta=1&last=2&before=99&subject=${api.subject(">")}`);
  await api.ok("GET", "workspaces?limit=1");
  await api.ok("GET", `${W}/threads`);
  assert.equal((await api.ok("GET", `${W}/interactions`)).pending.length, 1);
}

async function tourConsumers(api: CheckedApi) {
  const path = `${W}/consumers/jobs`;
  await api.ok("PUT", path, { subject: api.subject("thread.>") });
  await api.ok("PUT", path, { subject: api.subject("thread.>"), max_deliveries: 1 });
  const [first, second] = (await api.ok("POST", `${path}/pull`, { max: 2 })).messages;
  await api.ok("POST", `${path}/extend`, { offsets: [first.offset], deliveries: [1] });
  await api.ok("POST", `${path}/ack`, { offsets: [first.offset] });
  await api.ok("POST", `${path}/nak`, { offsets: [second.offset] });
  assert.equal((await api.ok("GET", path)).parked.length, 1);
  await api.ok("POST", `${path}/retry`, { offsets: [second.offset] });
  await api.ok("GET", `${W}/consumers`);
  await api.ok("DELETE", path);
}

async function tourTopics(api: CheckedApi) {
  const dag = await createDag();
  const [block] = sealObject(randomBytes(), randomBytes()).blocks;
  const ids = [idText(block.id)];
  await api.ok("POST", `${W}/blocks`, blockFromContent(block.content));
  await api.ok("POST", `${W}/blocks/exist`, { ids: [...ids, dag.id] });
  await api.ok("POST", `${W}/blocks/get`, { ids });
  const first = await dag.commit();
  const second = await dag.commit([first], ids);
  assertRefused(await api.call("POST", `${dag.path}/events`, second.bytes), 409, "missing_parents");
  await api.ok("POST", `${dag.path}/events`, joined([first, second]));
  await api.ok("POST", `${dag.path}/sync`, {});
  await api.ok("POST", `${dag.path}/sync`, { known_heads: [first.id] }, BINARY);
  await api.ok("GET", `${dag.path}/commits?limit=1`);
  await api.ok("GET", `${dag.path}/commits/${first.id}`);
  const refresh = await dag.refresh([second]);
  await api.ok("POST", `${dag.path}/refresh`, refresh);
  await api.ok("POST", `${dag.path}/refresh`, refresh);
  await api.ok("GET", dag.path);
  await api.ok("GET", `${W}/topics`);

  const request = {
    subjects: [{ workspace: "ops" }],
    topics: [{ workspace: "ops", topic: dag.id }],
  };
  const response = await api.fetch("POST", "subscribe", request);
  const lines = [];
  for await (const line of jsonLines<{ type: string }>(response)) {
    lines.push(line);
    if (line.type === "synced") break;
  }
  api.contract.check("POST", request, response, lines);
}

async function tourKeys(api: CheckedApi) {
  const newKey = () => ({ trust_domain: "tenant", public_key: generateCredential("acme").x });
  const statements = {
    delegation: {
      ...newKey(),
      delegation_id: "d1",
      capabilities: ["event.read"],
      expires_at: inMs(1e7),
    },
    revocation: { delegation_id: "d1" },
    root: newKey(),
  };
  for (const [kind, fields] of Object.entries(statements)) {
    const statement = await api.statement(kind, fields);
    await api.ok("POST", `${kind}s`, statement);
    await api.ok("POST", `${kind}s`, statement);
  }
  await api.ok("GET", "keys");
  await api.ok("GET", `keys/${(await api.ok("GET", "me")).key_id}`);
}

async function tourPromotion(api: CheckedApi) {
  const { offset, events_hash, node_key_id } = await api.ok("GET", "status");
  const epoch = await api.statement("epoch", { epoch: 2, offset, events_hash, node_key_id });
  await api.ok("POST", "epochs", epoch);
  await api.ok("POST", "epochs", epoch);
}

async function tourTheRest(api: CheckedApi) {
  const paths = [
    "batches?after=0",
    "checkpoint",
    "status",
    "export",
    "/console",
    "/console/app.css",
    "/v1/registry",
    "/v1/schemas/payload/chat.message.json",
    "/healthz",
    "/readyz",
    "/openapi.json",
  ];
  for (const path of paths) await api.ok("GET", path);
}

integration("/openapi.json describes every route's real answers", async () => {
  const operator = generateCredential("acme");
  await using broker = await startBroker({ operator: operator.x });
  const api = await checked(broker);
  for (const tour of [tourEnvelopes, tourConsumers, tourTopics, tourKeys, tourTheRest]) {
    await tour(api);
  }
  await broker.service.broker.auditor.flush();
  await tourPromotion(api);
  const token = await (await Signer.from(operator)).token({ tenant: "*" });
  await api.ok("GET", "/v1/tenants", undefined, { authorization: `Bearer ${token}` });
  // These take a registry with a `core` type, twenty seconds, and retention.
  assert.deepEqual(
    [...api.contract.unseen],
    [
      "POST /v1/events 202",
      "GET /v1/tenants/{tenant}/workspaces/{workspace}/events 204",
      "GET /v1/tenants/{tenant}/snapshot 200",
    ],
  );
});

integration("each operation has an answer, and takes a token just if it says so", async () => {
  await using broker = await startBroker();
  const { operations } = (await checked(broker)).contract;
  assert.equal(new Set(operations.map((one) => one.operationId)).size, operations.length);
  for (const { name, method, path, responses, security } of operations) {
    assert(Object.keys(responses).length > 1, `${name} is not in http/openapi/contents.ts`);
    const response = await fetch(broker.url + path.replace(/{\w+}/g, "acme"), { method });
    await response.body?.cancel();
    assert.equal(response.status === 401, security.length > 0, name);
  }
});

integration("nothing is described that is not a route", async () => {
  const { ANSWERS, BODIES } = await import("../../http/openapi/contents.ts");
  const { ROUTES } = await import("../../http/routes/mod.ts");
  const routes = new Set(ROUTES.map(({ method, path }) => `${method} ${path}`));
  assert.deepEqual(new Set(Object.keys({ ...ANSWERS, ...BODIES })).difference(routes), new Set());
});
