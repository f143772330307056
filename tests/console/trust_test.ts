import assert from "node:assert/strict";
import { generateCredential } from "../../client/mod.ts";
import { browserTest } from "../support/chromium.ts";
import { AGENT, choose, eventually, go, openConsole, row, say } from "./support.ts";

browserTest("the inspector traces an event to the link's root, and no other", async (browser) => {
  await using app = await openConsole(browser);
  const team = await app.join(
    await app.root.delegate({ id: "team", capabilities: [...AGENT, "key.delegate"] }),
  );
  const agent = await app.join(await team.delegate({ id: "scribe", capabilities: AGENT }));
  const { offset } = await say(agent, "Pay 10", { thread_id: "t1" });
  await app.root.revoke({ delegationId: "scribe" });
  const link = `${await app.link()}&event=${offset}`;

  const page = await app.open(link);
  await page.getByText("Verified in this browser").waitFor();
  assert.deepEqual(
    await page.getByLabel("Chain of signers").locator("strong").allTextContents(),
    ["scribe", "team", "Root of the tenant domain"],
  );
  await page.getByText("revoked later").waitFor();

  await page.route("**/events?*", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace("Pay 10", "Pay 99") });
  });
  await page.reload();
  await page.getByRole("status").getByText(/Does not verify.*signature.*is false/).waitFor();

  const stranger = await app.open(
    link.replace(/root=[^&]+/, `root=${generateCredential("acme").x}`),
  );
  await stranger.getByText(/Does not verify.*no trusted root/).waitFor();
  const unpinned = await app.open(link.replace(/root=[^&]+/, ""));
  await unpinned.getByText("Verified to the broker's root").waitFor();
});

browserTest("a person answers with a credential that never leaves the page", async (browser) => {
  await using app = await openConsole(browser);
  const agentKey = await app.root.delegate({ capabilities: AGENT });
  const agent = await app.join(agentKey, { thread_id: "t1", source_agent_id: "coder" });
  const approver = await app.root.delegate({ capabilities: ["interaction.resolve"] });
  const verify = { verify: true };
  const asked = Promise.all([
    agent.askPermission({ tool_name: "shell", arguments: "make test" }, verify),
    agent.askPermission({ tool_name: "shell", arguments: "make clean" }, verify),
    agent.askQuestion({ question: "Which region?", options: ["eu", "us"] }, verify),
    agent.askQuestion({ question: "What name?" }, verify),
  ]);
  const page = await app.open();
  await go(page, "Approvals");
  await eventually(() => page.getByText("Verified in this browser").count(), 4);
  await eventually(() => page.title(), "(4) ops · Countersign");

  await choose(page, "Load a credential", "not a key");
  await page.getByText("This is not a credential: it is not JSON.").waitFor();
  await choose(page, "Load a credential", agentKey);
  await page.getByText("lacks interaction.resolve").first().waitFor();
  const savedOnWindows = `\ufeff${JSON.stringify(approver, null, 2).replaceAll("\n", "\r\n")}\r\n`;
  await choose(page, "Load a credential", savedOnWindows);

  await row(page, "make test").getByRole("button", { name: "Allow" }).click();
  await row(page, "make clean").getByLabel("Reason").fill("Not today");
  await page.keyboard.press("Enter");
  await row(page, "make clean").getByRole("button", { name: "Deny" }).click();
  await row(page, "Which region?").getByRole("button", { name: "us" }).click();
  await row(page, "What name?").getByLabel("Your answer").fill("Zoë");
  await page.keyboard.press("Enter");

  const [allowed, denied, region, name] = await asked;
  assert.deepEqual(
    [allowed.allowed, denied.resolution, denied.reason, region.answer, name.answer],
    [true, "denied", "Not today", "us", "Zoë"],
  );
  assert.deepEqual(allowed.envelope.delegation_chain, approver.delegation_chain);
  await page.getByText("Nothing is waiting").waitFor();

  const kept = await page.evaluate(async () =>
    JSON.stringify([localStorage, sessionStorage, document.cookie, await indexedDB.databases()])
  );
  assert.ok(app.sent.some((request) => request.includes("permission.resolved")));
  assert.ok(![kept, await page.content(), ...app.sent].some((text) => text.includes(approver.d)));
  await page.reload();
  await page.getByRole("button", { name: "Load credential" }).waitFor();
});

browserTest("revoking in the tree ends the keys below, and their consoles", async (browser) => {
  await using app = await openConsole(browser);
  const team = await app.join(
    await app.root.delegate({ id: "team", capabilities: [...AGENT, "key.delegate"] }),
  );
  const scribeKey = await team.delegate({ id: "scribe", capabilities: AGENT });
  await app.root.delegate({ id: "other", capabilities: AGENT });
  await say(app.root, "hello");
  const theirs = await app.open(await app.link(scribeKey));
  await row(theirs, "hello").waitFor();

  const page = await app.open();
  await go(page, "Keys");
  const levels = () =>
    page.locator(".tree li").evaluateAll((items) => items.map((item) => item.ariaLevel).join());
  await eventually(levels, "1,2,3,2");
  await page.getByLabel("Revoke team").click();
  await page.getByText("and 1 key below it").waitFor();
  await page.getByLabel("Reason").fill("Leaked");
  await choose(page, "Load a credential to revoke", app.broker.credential);
  await page.getByRole("dialog").getByRole("button", { name: "Revoke", exact: true }).click();
  await page.getByText("ended with its issuer").waitFor();
  const { revocations } = await app.root.keys();
  assert.deepEqual(revocations.map((one) => [one.delegation_id, one.reason]), [["team", "Leaked"]]);
  await page.getByLabel("Active only").check();
  await eventually(levels, "1,2");

  await theirs.getByRole("heading", { name: "Sign in" }).waitFor();
  await theirs.getByText("was revoked").waitFor();
});

browserTest(
  "a link's token leaves the address, and a narrow key offends nowhere",
  async (browser) => {
    await using app = await openConsole(browser);
    await say(app.root, "mine");
    await say(app.root, "not mine", { thread_id: "t2" });
    const narrow = await app.root.delegate({
      capabilities: ["event.read"],
      workspaces: ["ops"],
      subjects: ["ol.v1.tenant.acme.workspace.ops.thread.t1.>"],
    });
    const page = await app.open(await app.link(narrow));
    const refused = [];
    page.on("response", (response) => response.ok() || refused.push(response.url()));
    await row(page, "mine").waitFor();
    assert.equal(new URL(page.url()).hash, "#workspace=ops");
    await page.reload();
    await page.getByRole("navigation", { name: "Threads" }).getByText("t1").click();
    await row(page, "mine").waitFor();
    assert.equal(await page.getByText(/not mine|t2/).count(), 0);
    for (const view of ["Topics", "Consumers", "Refusals", "Keys"]) {
      await go(page, view);
      await page.getByRole("heading", { name: view }).waitFor();
      await page.getByText("This key cannot see this").waitFor();
    }
    assert.deepEqual(refused, []);

    await page.getByRole("button", { name: "Sign out" }).click();
    await page.reload();
    await choose(page, "Choose a credential file", app.broker.credential);
    await page.getByLabel("Keys", { exact: true }).getByText("Root of the tenant domain").waitFor();
    await page.goto(`${app.broker.url}/console#token=nonsense`);
    await page.getByText("it is not a JWT").waitFor();
  },
);

browserTest(
  "a request that repeats another's id cannot be answered in its place",
  async (browser) => {
    await using app = await openConsole(browser);
    for (const text of ["drop the database", "list the tables"]) {
      await app.root.publish("permission.requested", {
        interaction_id: "p1",
        agent_id: "coder",
        tool_name: "sql",
        on_timeout: "deny",
        arguments: text,
      });
    }
    const page = await app.open();
    await choose(page, "Load credential", app.broker.credential);
    await row(page, "drop the database").getByRole("button", { name: "Deny" }).waitFor();
    assert.equal(await row(page, "list the tables").getByRole("button").count(), 0);
    await page.getByRole("button", { name: "Deny" }).click();
    await row(page, "drop the database").locator(".badge", { hasText: "denied" }).waitFor();
  },
);
