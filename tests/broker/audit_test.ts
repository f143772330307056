import assert from "node:assert/strict";
import { validateEnvelope } from "../../protocol/envelope/mod.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { listTenants } from "../../store/head.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";

async function trail(broker, workspace) {
  await broker.service.broker.auditor.flush();
  const root = await Api.of(broker);
  const envelopes = await root.ok(
    "GET",
    `workspaces/${workspace}/events?subject=*.*.*.*.*.*.audit.>`,
  );
  return envelopes.map((envelope) => validateEnvelope(envelope));
}

const kinds = (envelopes) =>
  envelopes.map(({ event_type, payload }) => `${event_type} ${payload.reason}`).sort();

integration("changes, refusals and gaps are in the trail, signed by the node key", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const agent = await root.delegate(["thread.write"], { agents: ["a1"] });
  await agent.say("one", { sequence: 1 });
  await agent.say("a gap blocks nothing", { sequence: 5, event_id: "e5" });
  await agent.publish({ payload: {} });
  await agent.publish({ source_agent_id: "a2" });
  await agent.publish({ event_id: "e5" });
  await agent.call("GET", "workspaces/ops/events");
  await root.revoke(agent);
  await agent.publish();

  const [local, system] = [await trail(broker, "ops"), await trail(broker, "system")];
  assert.deepEqual(kinds(local), [
    "audit.incident plan_policy",
    "audit.incident sequence_gap",
    "audit.schema schema_violation",
    "audit.security subject_authorisation",
    "audit.signature capability_missing",
    "audit.signature key_compromised",
  ]);
  assert.deepEqual(kinds(system), [
    "audit.security enrollment",
    "audit.security key_registered",
    "audit.security key_revoked",
  ]);
  const { detail } = local.find(({ payload }) => payload.reason === "sequence_gap").payload;
  assert.deepEqual([detail.expected, detail.observed], [2, 5]);
  const { nodes } = await root.ok("GET", "keys");
  assert.deepEqual(
    new Set([...local, ...system].map((one) => one.signer_key_id)),
    new Set([nodes[0].key_id]),
  );
});

integration("a flood of junk makes a bounded trail, and no tenant or workspace", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const stranger = await Api.of({ url: broker.url, credential: generateCredential("acme") });
  const junk = await stranger.envelope();
  for (let round = 0; round < 5; round++) {
    await root.sendLines(Array.from({ length: 400 }, (_, index) => ({
      ...junk,
      tenant_id: index % 4 ? "acme" : `tenant-${round}-${index}`,
      workspace_id: `workspace-${round}-${index}`,
    })));
    await broker.service.broker.auditor.flush();
  }
  const agent = await root.delegate(["event.read"]);
  await agent.publish();

  const envelopes = await trail(broker, "system");
  assert.ok(envelopes.length <= 103, `${envelopes.length} events`);
  assert.ok(envelopes.some(({ payload }) => /^\d+ refusals like this one/.test(payload.detail)));
  assert.ok(
    kinds(envelopes).includes("audit.signature capability_missing"),
    "strangers cannot crowd members out",
  );
  assert.deepEqual(await listTenants(broker.service.broker.database), ["acme"]);
  assert.deepEqual((await root.ok("GET", "workspaces")).workspaces, ["system"]);
});
