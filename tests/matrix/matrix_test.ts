// Every row of the route table against every kind of credential. A new route is tested as it is
// added; if its sample request fails, give it a body in scene.ts.
import assert from "node:assert/strict";
import { ROUTES } from "../../http/routes/mod.ts";
import { T, W } from "../../http/route.ts";
import { REFUSAL_STATUS } from "../../protocol/errors.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { inMs } from "../support/api.ts";
import { readChain } from "../support/chain.ts";
import { createDag } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";
import { EVERYTHING, voidKeys, voidTokens } from "./credentials.ts";
import { createScene, TEXT, THREAD } from "./scene.ts";

const GUARDED = ROUTES.filter(({ needs, path }) => Array.isArray(needs) && path.startsWith(T));

function assertAnswer({ status, code, text }, route, expected: string, who: string) {
  const place = `${route.method} ${route.path} with ${who}: ${status} ${text}`;
  if (route.method === "HEAD") assert.equal(status, REFUSAL_STATUS[expected] ?? 200, place);
  else assert.equal(code, expected, place);
}

/** The records that a caller can cause. The audit trail is the broker's own. */
async function written({ root }) {
  const { records } = await readChain(root);
  return records.filter(({ body }) => !new TextDecoder().decode(body).includes('"audit.'));
}

integration("each route opens to the capabilities that it names, and to no other", async () => {
  await using scene = await createScene();
  const tokenWith = async (names) => await (await scene.root.delegate(names)).signer.token();
  for (const route of GUARDED) {
    const needs = route.needs as string[];
    await scene.reset();
    if (needs.length > 0) {
      const lacking = {
        "all other capabilities": await tokenWith(EVERYTHING.filter((one) => !needs.includes(one))),
        "the root of another domain": await scene.attested.signer.token(),
        ...!needs.includes("log.replicate") && { operator: await scene.operator.signer.token() },
      };
      for (const [who, token] of Object.entries(lacking)) {
        assertAnswer(await scene.request(route, token), route, "capability_missing", who);
      }
    }
    const token = await tokenWith(needs.length > 0 ? needs : ["thread.write"]);
    // A log from which nothing was removed has no snapshot, which only those let in can learn.
    const expected = route.path.endsWith("/snapshot") ? "not_found" : "ok";
    assertAnswer(await scene.request(route, token), route, expected, needs.join());
  }
});

integration("no route opens to a void token or key, and a refusal writes nothing", async () => {
  await using scene = await createScene();
  await scene.reset();
  const cases = Object.entries(await voidTokens(scene)).map((row) => [...row, "unauthenticated"]);
  for (const [who, api, code] of await voidKeys(scene)) {
    cases.push([who, await api.signer.token(), code]);
  }
  const before = await written(scene);
  const valid = await scene.root.signer.token();
  for (const route of GUARDED) {
    for (const [who, token, code] of cases) {
      assertAnswer(await scene.request(route, token), route, code, who);
    }
    const query = `?access_token=${valid}&token=${valid}`;
    assertAnswer(await scene.request(route, "", { query }), route, "unauthenticated", "a query");
  }
  assert.deepEqual(await written(scene), before);
});

integration("a key learns nothing of what lies outside its limits", async () => {
  await using scene = await createScene();
  const { root, dag, commit } = scene;
  const ofThread = [TEXT, THREAD, "confidential-consumer"];
  const limits = [
    [{ workspaces: ["elsewhere"] }, [W, "/subscribe"], [...ofThread, dag.id, commit.id, '"ops"']],
    [{ subjects: [root.subject("thread.mine.>")] }, ["/consumers/"], ofThread],
    [{ topics: [(await createDag()).id] }, ["/:topic"], [dag.id, commit.id]],
  ] as const;
  for (const [limit, closed, secrets] of limits) {
    const token = await (await root.delegate(EVERYTHING, limit)).signer.token();
    const who = Object.keys(limit)[0];
    for (const route of GUARDED) {
      // Blocks belong to the workspace, and whoever asks for one has its id already.
      if (who === "topics" && route.path.includes("/blocks")) continue;
      await scene.reset();
      const answer = await scene.request(route, token);
      const needs = route.needs as string[];
      if (needs.includes("log.replicate") || closed.some((part) => route.path.includes(part))) {
        assertAnswer(answer, route, "subject_authorisation", who);
      } else {
        assertAnswer(answer, route, "ok", who);
        for (const secret of secrets) {
          assert.ok(!answer.text.includes(secret), route.path + answer.text);
        }
      }
    }
  }
});

integration("a tenant cannot tell another's data, or its existence, from nothing", async () => {
  await using scene = await createScene();
  await scene.reset();
  const { signer } = scene.neighbour;
  for (const route of GUARDED) {
    const ask = async (tenant) => scene.request(route, await signer.token({ tenant }), { tenant });
    assert.deepEqual(await ask("acme"), await ask("nobody"), route.path);
    // The same names and ids within its own tenant. A write would put them there.
    if (route.method === "PUT" || route.body === "bytes") continue;
    const { code, text } = await ask("neighbour");
    assert.doesNotMatch(text, new RegExp(`${TEXT}|${THREAD}|acme`), route.path);
    if (code === "ok" && !route.body) assert.ok(!text.includes(scene.commit.id), route.path);
    if (route.path.endsWith("/exist")) assert.deepEqual(JSON.parse(text).found, []);
  }
});

integration("a signed object is taken only from a key that is live and may sign it", async () => {
  await using scene = await createScene();
  const { root } = scene;
  const enrolment = () => ({ trust_domain: "tenant", public_key: generateCredential("acme").x });
  const target = await root.delegate(["thread.write"]);
  const samples = {
    events: (api) => api.envelope({ trust_domain: "tenant" }),
    roots: (api) => api.statement("root", enrolment()),
    revocations: (api) => api.statement("revocation", { key_id: target.signer.keyId }),
    async epochs(api) {
      await scene.broker.service.broker.auditor.flush();
      const { node_key_id, offset, events_hash } = await root.ok("GET", "status");
      return await api.statement("epoch", { epoch: 2, node_key_id, offset, events_hash });
    },
    delegations: (api) =>
      api.statement("delegation", {
        ...enrolment(),
        delegation_id: crypto.randomUUID(),
        capabilities: ["thread.write"],
        expires_at: inMs(30 * 60_000),
      }),
  };
  const weak = [await root.delegate(["event.read"]), scene.attested];
  const dead = await voidKeys(scene);
  for (const route of ROUTES.filter(({ needs }) => needs === "signature")) {
    const sample = samples[route.path.split("/").at(-1)];
    assert.ok(sample, `${route.path} needs a sample`);
    // A good token adds nothing to a bad signature.
    const send = async (body) => scene.request(route, await root.signer.token(), { body });
    const before = await written(scene);
    for (const [who, api, code] of dead) {
      assertAnswer(await send(await sample(api)), route, code, who);
    }
    for (const api of route.path.endsWith("/epochs") ? weak : [...weak, scene.operator]) {
      assert.equal((await send(await sample(api))).status, 403, route.path);
    }
    const forged = { ...await sample(root), signature: (await sample(target)).signature };
    assertAnswer(await send(forged), route, "invalid_signature", "another's signature");
    assert.deepEqual(await written(scene), before);
    assertAnswer(await send(await sample(root)), route, "ok", "the root");
  }
});

integration("a route that is above all tenants opens only to the operator", async () => {
  await using scene = await createScene();
  const tokens = Object.values(await voidTokens(scene));
  scene.advanceClock(20 * 60_000);
  tokens.push(await scene.root.signer.token(), await scene.operator.signer.token());
  for (const route of ROUTES.filter((one) => Array.isArray(one.needs) && !GUARDED.includes(one))) {
    for (const token of tokens) assert.equal((await scene.request(route, token)).status, 401);
    const token = await scene.operator.signer.token({ tenant: "*" });
    assertAnswer(await scene.request(route, token), route, "ok", "the operator");
  }
});

integration("what needs no credential says nothing of any tenant", async () => {
  await using scene = await createScene();
  for (const route of ROUTES.filter(({ needs }) => needs === "nothing")) {
    assert.ok(!route.path.startsWith("/v1/tenants"), route.path);
    const { text } = await scene.request(route);
    assert.doesNotMatch(text, /neighbour|confidential-/, route.path);
  }
  await scene.request(GUARDED[0], "", { tenant: "neighbour" });
  const metrics = await scene.broker.service.metrics(new Request(`${scene.broker.url}/metrics`));
  const text = await metrics.text();
  assert.match(text, /countersign_/);
  assert.doesNotMatch(text, new RegExp(`acme|neighbour|confidential-|${scene.dag.id}`));
});
