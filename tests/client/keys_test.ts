import assert from "node:assert/strict";
import { Connection } from "../../client/connection.ts";
import { delegate, listKeys, me } from "../../client/keys.ts";
import { exportPublicKey, Signer } from "../../protocol/keys/signer.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";

integration("a delegation ends with its issuer's at the latest, and knows its root", async () => {
  await using broker = await startBroker();
  const capabilities = ["key.delegate"];
  const team = await delegate(new Connection(broker), { capabilities, ttlMs: 60_000 });
  for (const credential of [team, { ...team, expires_at: undefined }]) {
    const agent = await delegate(new Connection({ url: broker.url, credential }), { capabilities });
    assert.equal(agent.expires_at, team.expires_at);
    assert.equal(agent.root_public_key, broker.credential.x);
    assert.deepEqual(agent.delegation_chain.slice(1), team.delegation_chain);
  }
});

integration("a backend enrols a key that it never holds", async () => {
  await using broker = await startBroker();
  const keys = await crypto.subtle.generateKey("Ed25519", false, ["sign"]) as CryptoKeyPair;
  const grant = { publicKey: await exportPublicKey(keys), capabilities: ["topic.read"] };
  const enrolment = await delegate(new Connection(broker), grant);
  assert(!("d" in enrolment));
  const credential = await Signer.fromKeyPair(keys, enrolment);
  assert.equal(
    (await me(new Connection({ url: broker.url, credential }))).key_id,
    credential.keyId,
  );
});

integration("a bare token reads, and says that it cannot sign", async () => {
  await using broker = await startBroker();
  const credential = await (await Signer.from(broker.credential)).token();
  const connection = new Connection({ url: broker.url, credential });
  assert.equal((await listKeys(connection)).roots[0].public_key, broker.credential.x);
  await assert.rejects(delegate(connection, { capabilities: [] }), /token cannot sign/);
});
