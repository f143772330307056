import assert from "node:assert/strict";
import { integration } from "../support/permissions.ts";
import { first, startRelay, startTeam } from "./agents.ts";

const ASKER = ["interaction.request", "event.read"];
const SHELL = { tool_name: "shell", interaction_id: "i1" };
const resolve = (client, resolution, fields = {}, interaction_id = "i1") =>
  client.publish("permission.resolved", { interaction_id, resolution }, fields);

integration("only a later resolution of the same interaction and thread counts", async () => {
  await using team = await startTeam();
  const { root } = team;
  await resolve(root, "allowed");
  const asked = (await team.hire(ASKER)).askPermission(SHELL, { verify: true });
  const request = await first(root.follow(), "permission.requested");
  assert.deepEqual(request.payload, { ...SHELL, agent_id: "ada", on_timeout: "deny" });
  await resolve(root, "allowed", { thread_id: "t2" });
  await resolve(root, "allowed", {}, "i2");
  const { envelope } = await resolve(root, "denied");
  assert.deepEqual(await asked, { ...envelope.payload, allowed: false, envelope });
});

integration("a request under a used id cannot take the first one's approval", async () => {
  await using team = await startTeam();
  const asker = await team.hire(ASKER);
  const harmless = asker.askPermission({ ...SHELL, arguments: "ls" });
  await first(team.root.follow(), "permission.requested");
  await assert.rejects(asker.askPermission({ ...SHELL, arguments: "rm -r ." }), {
    code: "event_conflict",
  });
  await resolve(team.root, "allowed");
  assert.equal((await harmless).allowed, true);
});

integration("silence denies, and is recorded by a key that may", async () => {
  await using team = await startTeam();
  const options = { timeoutMs: 500 };
  const [mute, recorded] = await Promise.all([
    (await team.hire(ASKER)).askPermission({ tool_name: "shell" }, options),
    (await team.hire([...ASKER, "interaction.resolve"])).askPermission(SHELL, options),
  ]);
  assert.deepEqual([mute.allowed, mute.resolution, mute.envelope], [false, "expired", undefined]);
  assert.deepEqual([recorded.allowed, recorded.resolution], [false, "expired"]);
  assert.deepEqual(await first(team.root.read(), "permission.resolved"), recorded.envelope);
});

integration("an approval that the asker had not yet heard of beats its expiry", async () => {
  await using team = await startTeam();
  await using relay = startRelay(team.broker.url, async (path, answer) => {
    if (!path.endsWith("/subscribe")) return;
    await answer.body.cancel();
    return new Response(null, { status: 502 });
  });
  const asker = await team.join(team.broker.credential, { url: relay.url });
  const asked = asker.askPermission(SHELL, { timeoutMs: 1000 });
  await first(team.root.follow(), "permission.requested");
  await resolve(team.root, "allowed");
  assert.equal((await asked).allowed, true);
});

integration("a question gets its answer, and a signal gives up on one", async () => {
  await using team = await startTeam();
  const { root } = team;
  const stop = new AbortController();
  const asked = root.askQuestion({ question: "Which?", options: ["red", "blue"] });
  const { interaction_id } = (await first(root.follow(), "question.requested")).payload;
  const dropped = root.askQuestion({ question: "Why?" }, { signal: stop.signal });
  await root.publish("question.resolved", {
    interaction_id,
    resolution: "answered",
    answer: "red",
  });
  assert.equal((await asked).answer, "red");
  stop.abort(new Error("Never mind"));
  await assert.rejects(dropped, /Never mind/);
  await assert.rejects(root.askQuestion({ question: "When?" }, { timeoutMs: NaN }), RangeError);
});

integration("a command waits past `accepted` for its own conductor's final result", async () => {
  await using team = await startTeam();
  const { root } = team;
  const finished = root.command({ conductor: "c1", command: "build", arguments: { fast: true } });
  const { command_id } = (await first(root.follow(), "command.requested")).payload;
  const report = (source_conductor_id, status) =>
    root.publish(
      "command.result",
      { command_id, status },
      { source_conductor_id, conductor_epoch: 1 },
    );
  await Promise.all([report("c2", "completed"), report("c1", "accepted"), report("c1", "failed")]);
  assert.deepEqual(await finished, { command_id, status: "failed" });
  await assert.rejects(root.command({ conductor: "c1", command: "nap" }, { timeoutMs: 400 }), {
    name: "TimeoutError",
  });
});
