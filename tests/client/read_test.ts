import assert from "node:assert/strict";
import { generateCredential, Signer } from "../../client/mod.ts";
import { integration } from "../support/permissions.ts";
import { first, say, startRelay, startTeam, texts } from "./agents.ts";

integration("reading starts after an offset or at the latest few of a thread", async () => {
  await using team = await startTeam();
  const { root } = team;
  const { offset } = await say(root, "a");
  await say(root, "elsewhere", { thread_id: "t2" });
  await Promise.all([say(root, "b"), say(root, "c")]);
  assert.deepEqual(await texts(root.read({ offset })), ["elsewhere", "b", "c"]);
  assert.deepEqual(await texts(root.read({ thread: "t1", last: 2 })), ["b", "c"]);
  assert.deepEqual(await texts(root.read({ offset: "now" })), []);
  await assert.rejects(texts(root.read({ thread: "t1.>" })), { code: "bad_identifier" });
});

integration("following goes from the latest few to live, and across a restart", async () => {
  await using team = await startTeam();
  const { root } = team;
  await Promise.all([say(root, "0"), say(root, "1")]);
  const seen = [];
  for await (const { envelope } of root.follow({ last: 1, verify: true })) {
    const count = seen.push(envelope.payload.text);
    if (count === 4) break;
    if (count === 2) await team.broker.restart();
    await say(root, `${count + 1}`);
  }
  assert.deepEqual(seen, ["1", "2", "3", "4"]);
});

integration("a signal or a close ends a loop quietly, and a revocation loudly", async () => {
  await using team = await startTeam();
  await say(team.root, "a");
  const [signalled, closed, revoked] = await Promise.all(
    [1, 2, 3].map(() => team.hire(["event.read"])),
  );
  const stop = new AbortController();
  const streams = [signalled.follow({ signal: stop.signal }), closed.follow(), revoked.follow()];
  await Promise.all(streams.map((stream) => stream.next()));
  stop.abort();
  await closed.close();
  await team.root.revoke({ keyId: (await revoked.me()).key_id });
  assert.deepEqual([await texts(streams[0]), await texts(streams[1])], [[], []]);
  await assert.rejects(texts(streams[2]), { code: "key_compromised" });
});

integration("history verifies through delegations, revocations and a rotated root", async () => {
  await using team = await startTeam();
  const { root, broker } = team;
  const lead = await team.hire(["key.delegate", "thread.write"]);
  await say(await team.join(await lead.delegate({ capabilities: ["thread.write"] })), "deep");
  await root.revoke({ keyId: (await lead.me()).key_id });
  const successorKey = generateCredential(broker.tenant);
  await root.addRoot({ publicKey: successorKey.x });
  const successor = await team.join(successorKey);
  await successor.revoke({ keyId: (await root.me()).key_id });
  await say(successor, "new");

  const verify = { roots: [broker.credential.x] };
  assert.deepEqual(await texts(successor.read({ verify })), ["deep", "new"]);
  assert.ok(await first(successor.follow({ workspace: "system", verify }), "audit.security"));
  await assert.rejects(texts(successor.read({ verify: true })), {
    code: "unresolvable_delegation",
  });
});

integration("a broker that alters what it serves is caught", async (t) => {
  await using team = await startTeam();
  const key = await team.root.delegate({ capabilities: ["thread.write"], agents: ["ada"] });
  const signer = await Signer.from(key);
  const stranger = await Signer.from(generateCredential(team.broker.tenant));
  await say(team.root, "honest");
  await say(await team.join(key), "altered");
  const resign = (by, changes) => async (item) => {
    item.envelope = await by.sign({ ...item.envelope, ...changes });
    item.subject = item.subject.replace("chat.message", item.envelope.event_type);
  };
  const approval = { event_type: "permission.resolved" };
  const asNode = (keys) =>
    keys.nodes.push({ key_id: stranger.keyId, public_key: stranger.publicKey });
  const asRoot = (keys) =>
    keys.roots.push({ kind: "root", trust_domain: "tenant", public_key: stranger.publicKey });
  const widen = (keys) => keys.delegations[0]?.capabilities.push("interaction.resolve");
  const usage = (keys) => keys.usage[key.delegation_chain[0]] ?? {};
  const lies: [string, string, ((item) => unknown)?, ((keys) => unknown)?][] = [
    ["other text", "invalid_signature", (item) => item.envelope.payload.text = "!"],
    ["another subject", "subject_authorisation", (item) => item.subject += "x"],
    ["a time past expiry", "delegation_expired", (item) => item.accepted_at = key.expires_at],
    ["an offset before enrolment", "unresolvable_delegation", (item) => item.offset = 0],
    ["another agent", "subject_authorisation", resign(signer, { source_agent_id: "eve" })],
    ["a type beyond the key", "capability_missing", resign(signer, approval)],
    ["a widened delegation", "invalid_signature", resign(signer, approval), widen],
    ["a root of its own", "unresolvable_delegation", resign(stranger, {}), asRoot],
    ["chat by a node key", "capability_missing", resign(stranger, {}), asNode],
    ["a revoked key", "key_compromised", undefined, (keys) => usage(keys).revoked_offset = 1],
  ];
  for (const [name, code, alterItem, alterKeys] of lies) {
    await t.step(name, async () => {
      await using relay = startRelay(team.broker.url, async (path, answer) => {
        let body = await answer.json();
        if (path.endsWith("/events")) await alterItem?.(body[1]);
        else {
          if (!answer.ok) body = { roots: [], delegations: [], nodes: [], usage: {} };
          alterKeys?.(body);
        }
        return Response.json(body, { headers: { "Stream-Up-To-Date": "true" } });
      });
      const reader = await team.join(team.broker.credential, { url: relay.url });
      const stream = reader.read({ verify: true });
      assert.partialDeepStrictEqual(await stream.next(), { done: false });
      await assert.rejects(stream.next(), { code, message: /^Offset \d+ does not verify/ });
    });
  }
});
