import assert from "node:assert/strict";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Api, assertRefused, inMs } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { createDag } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";

const WRITE = ["thread.write"];

integration("a delegation can only narrow what its issuer holds, two deep at most", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const [topic, otherTopic] = [(await createDag()).id, (await createDag()).id];
  const lead = await root.delegate(["key.delegate", ...WRITE], {
    workspaces: ["ops"],
    subjects: [root.subject("thread.*.>")],
    topics: [topic],
    agents: ["a1"],
    max_bytes: 100_000,
  });
  for (
    const wider of [
      { workspaces: ["ops", "hr"] },
      { subjects: [root.subject(">")] },
      { topics: [otherTopic] },
      { agents: ["a2"] },
      { conductors: ["c1"] },
      { max_bytes: 100_001 },
      { expires_at: inMs(7200_000) },
    ]
  ) assertRefused(await lead.offer(WRITE, wider), 403, "subject_authorisation");
  assertRefused(await lead.offer(["event.read"]), 403, "capability_missing");
  assertRefused(
    await lead.offer(WRITE, { trust_domain: "saas-attested" }),
    403,
    "trust_domain_not_permitted",
  );
  assertRefused(await (await root.delegate(WRITE)).offer(WRITE), 403, "capability_missing");

  const agent = await lead.delegate(["key.delegate", ...WRITE]);
  assertRefused(await agent.offer(WRITE), 403, "chain_too_deep");
  await agent.say("within what it inherits", { source_agent_id: "a1" });
  for (
    const outside of [
      { workspace_id: "hr" },
      { source_agent_id: "a2" },
      { payload: { role: "agent", text: "", agent_id: "a2" } },
      { source_conductor_id: "c1", conductor_epoch: 1 },
    ]
  ) assertRefused(await agent.publish(outside), 403, "subject_authorisation");
  const lifecycle = {
    event_type: "agent.lifecycle",
    payload: { agent_id: "a1", state: "running" },
  };
  assertRefused(await agent.publish(lifecycle), 403, "capability_missing");
});

integration("a key must name the chain that it really has", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const lead = await root.delegate(["key.delegate", ...WRITE]);
  const credential = generateCredential("acme");
  const [own, above] = (await lead.delegate(WRITE, {}, credential)).signer.chain;
  for (const delegation_chain of [[], [own], [above], [above, own], [own, "other"]]) {
    const liar = await Api.of({ url: broker.url, credential: { ...credential, delegation_chain } });
    assertRefused(await liar.publish(), 401, "unresolvable_delegation");
  }
});

integration("an unknown tenant and an unknown key get the same answers", async () => {
  await using broker = await startBroker();
  const answers = [];
  for (const tenant of ["acme", "nobody"]) {
    const stranger = await Api.of({ url: broker.url, credential: generateCredential(tenant) });
    const each = [
      await stranger.publish(),
      await stranger.call("GET", "keys"),
      await stranger.offer(WRITE),
    ];
    for (const answer of each) assertRefused(answer, 401, "unresolvable_delegation");
    answers.push(each.map(({ text }) => text));
  }
  assert.deepEqual(answers[0], answers[1]);
});

integration(
  "a key limited to one thread, or one agent, neither writes nor sees another",
  async () => {
    await using broker = await startBroker();
    const root = await Api.of(broker);
    await root.say("one");
    await root.say("two", { thread_id: "t2", source_agent_id: "a2" });
    await root.say("three", { thread_id: "t3", source_agent_id: "a3" });
    const subjects = ["t1", "t3"].map((thread) => root.subject(`thread.${thread}.>`));
    const narrow = await root.delegate(["event.read", "log.replicate", ...WRITE], { subjects });

    assertRefused(await narrow.publish({ thread_id: "t2" }), 403, "subject_authorisation");
    assert.deepEqual(await narrow.texts(), ["one", "three"]);
    assert.deepEqual(await narrow.texts({ subject: root.subject("thread.*.event.>"), last: 1 }), [
      "three",
    ]);
    const { threads } = await narrow.ok("GET", "workspaces/ops/threads");
    assert.deepEqual(threads.map(({ thread_id }) => thread_id), ["t1", "t3"]);
    assertRefused(
      await narrow.call("GET", `workspaces/ops/events?subject=${root.subject("thread.t2.>")}`),
      403,
      "subject_authorisation",
    );
    assertRefused(await narrow.call("GET", "batches"), 403, "subject_authorisation");

    assert.deepEqual(await (await root.delegate(["event.read"], { agents: ["a2"] })).texts(), [
      "one",
      "two",
    ]);
    const elsewhere = await root.delegate(["event.read"], { workspaces: ["hr"] });
    assertRefused(
      await elsewhere.call("GET", "workspaces/ops/events"),
      403,
      "subject_authorisation",
    );
    assert.deepEqual((await elsewhere.ok("GET", "workspaces")).workspaces, ["hr"]);
  },
);

integration("max_bytes counts what a key and all below it store", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const lead = await root.delegate(["key.delegate", ...WRITE], { max_bytes: 10_000 });
  const [first, second] = [await lead.delegate(WRITE), await lead.delegate(WRITE)];
  await first.say("x".repeat(5000));
  await broker.restart();
  assertRefused(await second.publish({ pad: "x".repeat(5000) }), 403, "quota_exceeded");
  await second.say("a short one fits");
  const { usage } = await root.ok("GET", "keys");
  const [above, a, b] = [lead, first, second].map(({ signer }) => usage[signer.chain[0]].bytes);
  assert.ok(a > 5000 && b < 1000 && above > a + b && above <= 10_000);
});

integration(
  "revocation ends all below at once, and nothing that a key holds by other means",
  async () => {
    await using broker = await startBroker();
    const root = await Api.of(broker);
    const lead = await root.delegate(["key.delegate", "event.read", ...WRITE]);
    const credential = generateCredential("acme");
    const byLead = await lead.delegate(WRITE, {}, credential);
    const byRoot = await root.delegate(WRITE, {}, credential);
    const child = await lead.delegate(["event.read", ...WRITE]);
    await child.say("before");

    assertRefused(await child.revoke(lead), 403, "capability_missing");
    assertRefused(await child.revoke({ key_id: byLead.signer.keyId }), 403, "capability_missing");
    assertRefused(await lead.revoke(byRoot), 403, "capability_missing");
    assert.equal((await lead.revoke({ key_id: byLead.signer.keyId })).status, 201);
    assertRefused(await byLead.publish(), 401, "key_compromised");
    await byRoot.say("still");

    const first = await lead.revoke(lead);
    const again = await lead.revoke(lead);
    assert.deepEqual([first.status, again.status, again.body], [201, 200, first.body]);
    assertRefused(await child.publish(), 401, "key_compromised");
    assertRefused(await child.call("GET", "workspaces/ops/events"), 401, "key_compromised");
    assert.deepEqual(await root.texts(), ["before", "still"]);

    await root.revoke({ key_id: byRoot.signer.keyId });
    assertRefused(await root.offer(WRITE, {}, credential), 401, "key_compromised");
    assert.equal((await root.ok("GET", "keys")).revocations.length, 3);
  },
);

integration("expiry is judged by the broker's clock, whatever the envelope says", async () => {
  let ahead = 0;
  await using broker = await startBroker({ clock: () => Date.now() + ahead });
  const root = await Api.of(broker);
  const agent = await root.delegate(["event.read", ...WRITE], { expires_at: inMs(60_000) });
  ahead = 61_000;
  assertRefused(await agent.publish({ occurred_at: inMs(-1000) }), 401, "delegation_expired");
  assertRefused(await agent.call("GET", "workspaces/ops/events"), 401, "delegation_expired");
});

integration("a repeated delegation is harmless, and its id cannot be taken", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const { delegation, body } = await root.offer(WRITE, { delegation_id: "d1" });
  const again = await root.call("POST", "delegations", delegation);
  assert.deepEqual([again.status, again.body], [200, body]);
  assertRefused(await root.offer(WRITE, { delegation_id: "d1" }), 409, "event_conflict");
  assertRefused(
    await root.offer(WRITE, { public_key: `AQ${"A".repeat(41)}` }),
    422,
    "schema_violation",
  );
  assertRefused(await root.call("POST", "revocations", delegation), 422, "schema_violation");
  assert.deepEqual((await root.ok("GET", "keys")).delegations, [delegation]);
});

integration("a saas-attested root holds only what is open to its domain", async () => {
  const credential = generateCredential("acme", "saas-attested");
  await using broker = await startBroker({
    roots: [{ tenant: "acme", trustDomain: "saas-attested", publicKey: credential.x }],
  });
  const saas = await Api.of({ url: broker.url, credential });
  await (await saas.delegate(WRITE)).say("attested");
  const call = {
    event_type: "tool.call",
    payload: { call_id: "c", agent_id: "a", tool_name: "ls" },
  };
  assertRefused(await saas.publish(call), 403, "trust_domain_not_permitted");
  assertRefused(await saas.publish({ trust_domain: "tenant" }), 403, "trust_domain_not_permitted");
  assertRefused(await saas.offer(["event.read"]), 403, "capability_missing");
  assertRefused(await saas.call("GET", "workspaces/ops/events"), 403, "capability_missing");
  assertRefused(
    await saas.revoke({ key_id: (await Api.of(broker)).signer.keyId }),
    403,
    "capability_missing",
  );
});

integration("an operator founds tenants, and roots rotate without losing history", async () => {
  const operatorKey = generateCredential("globex");
  await using broker = await startBroker({ operator: operatorKey.x });
  const at = (credential) => Api.of({ url: broker.url, credential });
  const addRoot = async (by, { x }) =>
    await by.call(
      "POST",
      "roots",
      await by.statement("root", { trust_domain: "tenant", public_key: x }),
    );
  const [operator, globexKey] = [await at(operatorKey), generateCredential("globex")];
  assert.equal((await addRoot(operator, globexKey)).status, 201);
  assert.equal((await addRoot(operator, globexKey)).status, 200);
  await (await at(globexKey)).say("hello");
  assertRefused(await addRoot(operator, generateCredential("globex")), 403, "capability_missing");
  assertRefused(await operator.publish(), 403, "capability_missing");

  const [old, nextKey] = [await Api.of(broker), generateCredential("acme")];
  await old.say("under the old root");
  assertRefused(
    await addRoot(await old.delegate(["key.delegate"]), nextKey),
    403,
    "capability_missing",
  );
  await addRoot(old, nextKey);
  const next = await at(nextKey);
  await next.revoke({ key_id: old.signer.keyId });
  await broker.restart();
  assertRefused(await old.publish(), 401, "key_compromised");
  assert.deepEqual(await next.texts(), ["under the old root"]);
});
