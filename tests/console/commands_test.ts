import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { connect, parseCredential } from "../../client/mod.ts";
import { readToken } from "../../protocol/keys/token.ts";
import { lineReader, ndjson, openShell } from "../cli/shell.ts";
import { integration } from "../support/permissions.ts";

integration("console prints a link whose page and token work", async () => {
  await using shell = await openShell();
  const link = new URL(await shell.ok("console --ttl 30m -w ops"));
  const { token, ...rest } = Object.fromEntries(new URLSearchParams(link.hash.slice(1)));
  assert.deepEqual(rest, { workspace: "ops", root: shell.broker.credential.x });
  assert.ok(readToken(token).expiresAt <= Date.now() + 30 * 60_000);
  const headers = { Authorization: `Bearer ${token}` };
  assert.ok((await (await fetch(new URL("/v1/tenants/acme/me", link), { headers })).json()).key_id);

  const page = await fetch(link);
  const policy = page.headers.get("Content-Security-Policy");
  assert.match(policy, /default-src 'none'.*frame-ancestors 'none'/);
  assert.doesNotMatch(policy, /unsafe|\*|https?:/);
  assert.match(await page.text(), /<title>Countersign/);
  assert.equal((await (await fetch(new URL("/console/main.tsx", link))).json()).code, "not_found");
  assert.equal((await shell.run("console --ttl 2d")).code, 2);
});

integration("answer lists more requests than one page holds", async () => {
  await using shell = await openShell();
  await using client = await connect(shell.broker);
  const ids = Array.from({ length: 230 }, (_, at) => `q${at}`);
  await Promise.all(
    ids.map((interaction_id) =>
      client.publish(
        "question.requested",
        { interaction_id, agent_id: "a", question: "?", on_timeout: "deny" },
        { thread_id: "t1" },
      )
    ),
  );
  const [{ waiting }] = await shell.json("answer --json");
  assert.deepEqual(waiting.map(({ payload }) => payload.interaction_id), ids);
});

integration(
  "the demo's curl lines run, its agent heeds an answer, and it leaves nothing",
  async () => {
    await using shell = await openShell();
    const demo = shell.start("demo");
    const next = lineReader(demo.stdout);
    const lines: string[] = [];
    while (!lines.at(-1)?.startsWith("Ctrl-C")) {
      lines.push((await next() ?? assert.fail(await new Response(demo.stderr).text())).trim());
    }
    assert.match(lines[0], /SIMULATED/);

    const [[events], commits, batches] = await Promise.all(
      lines.filter((line) => line.startsWith("curl ")).map(async (line) => {
        const { stdout } = await new Deno.Command("sh", { args: ["-c", `${line} --fail`] })
          .output();
        return ndjson(new TextDecoder().decode(stdout));
      }),
    );
    assert.deepEqual(events.map((event) => event.workspace_id), Array(3).fill("simulated"));
    assert.ok(commits.length >= 9 && commits.every(({ commit_id, event }) => commit_id && event));
    assert.ok(batches.length > 0 && batches.every((batch) => batch.events_hash));

    const keyFile = lines.find((line) => line.endsWith("root.jwk"));
    await using person = await connect({
      url: new URL(lines.find((line) => line.includes("/console#"))).origin,
      credential: parseCredential(await Deno.readTextFile(keyFile)),
      workspace: "simulated",
      defaults: { thread_id: "release" },
    });
    for await (const { envelope } of person.follow({ thread: "release", verify: true })) {
      if (envelope.payload.text === "Not deploying: denied.") break;
      if (envelope.event_type !== "permission.requested") continue;
      const interaction_id = String(envelope.payload.interaction_id);
      await person.publish("permission.resolved", { interaction_id, resolution: "denied" });
    }

    for (const delegationId of ["conductor", "laptop", "phone"]) {
      await person.revoke({ delegationId });
    }
    // The script has run into the revocations once a key other than the scraper's is refused.
    const refused = new Set();
    for await (const { envelope: { payload } } of person.follow()) {
      if (payload.reason === "key_compromised" && refused.add(payload.signer_key_id).size > 1) {
        break;
      }
    }
    demo.kill("SIGINT");
    assert.equal((await demo.status).code, 0);
    assert.equal(await new Response(demo.stderr).text(), "");
    assert.ok(!existsSync(keyFile));
  },
);
