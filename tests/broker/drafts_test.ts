// What a broker keeps in memory between commits must never differ from its store.
import assert from "node:assert/strict";
import { Access } from "../../actors/access.ts";
import { Meddler } from "../model/meddler.ts";
import { Api, assertRefused } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";

integration("a commit that fails uses up no quota", async () => {
  await using broker = await startBroker();
  const user = await (await Api.of(broker)).delegate(["thread.write"], { max_bytes: 15_000 });
  await broker.service.broker.auditor.flush();
  await user.say("first");
  const envelope = await user.envelope({ pad: "x".repeat(10_000) });
  {
    using fault = new Meddler(broker.service.broker).hold({ kind: "fails", commit: 0, read: 0 });
    fault.release();
    assertRefused(await user.send(envelope), 503, "unavailable");
  }
  assert.equal((await user.send(envelope)).status, 201);
  assertRefused(await user.publish({ pad: "x".repeat(10_000) }), 403, "quota_exceeded");
});

integration("a revocation holds once it is stored, before the store has said so", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const user = await root.delegate(["event.read"]);
  const { auditor, database } = broker.service.broker;
  await auditor.flush();
  await user.texts();

  const [stored, answer] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const transact = database.transact.bind(database);
  database.transact = (lock, decide) =>
    transact(lock, decide).then(stored.resolve).then(() => answer.promise);
  const revoking = root.revoke(user);
  await stored.promise;
  const read = await user.call("GET", "workspaces/ops/events");
  answer.resolve();
  await revoking;
  assertRefused(read, 401, "key_compromised");
});

integration("a poll sees what was committed between its caller's check and its watch", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const actors = broker.service.broker;
  const caller = await actors.tokens.verify(await root.signer.token(), broker.tenant);
  const access = await Access.open(actors, caller);
  const offset = await root.say("in between");
  const { signal } = new AbortController();
  assert.ok(await access.poll([], 0, signal, ({ visible }) => Promise.resolve(visible)) >= offset);
});
