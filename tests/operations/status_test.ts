import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { openBroker } from "../../mod.ts";
import { openShell } from "../cli/shell.ts";
import { Api } from "../support/api.ts";
import { integration } from "../support/permissions.ts";

integration("status shows each broker's place, and fails if one is away", async () => {
  await using shell = await openShell();
  const { url, credential } = shell.broker;
  await using follower = await openBroker({
    data: `${shell.cwd}/follower`,
    follow: { url, credential },
    verifiers: 1,
  });
  const followerUrl = follower.listen({ port: 0 });
  const api = await Api.of(shell.broker);
  await api.say("hello");
  await shell.broker.service.broker.auditor.flush();
  const { offset } = await api.ok("GET", "checkpoint");
  while ((await api.ok("GET", "status")).followers[0]?.offset !== offset) await setTimeout(20);

  const both = `status --url ${url},${followerUrl}`;
  assert.partialDeepStrictEqual(await shell.json(`${both} --json`), [
    { url, role: "leader", offset },
    { url: followerUrl, role: "follower", offset, lag: 0 },
  ]);

  await follower.close();
  await api.say("later");
  const { code, out, err } = await shell.run(both);
  assert.equal(code, 1);
  assert.match(out, /leader of acme\n.*follower +\w{52} {2}1 record behind\n$/s);
  assert(err.includes(`Cannot reach the broker at ${followerUrl}`), err);
});
