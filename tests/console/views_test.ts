import assert from "node:assert/strict";
import { openBroker } from "../../mod.ts";
import { browserTest } from "../support/chromium.ts";
import { AGENT, eventually, go, openConsole, row, say } from "./support.ts";

browserTest("a topic is drawn with its heads marked, a page at a time", async (browser) => {
  await using app = await openConsole(browser);
  const topic = await app.root.topics.create({ live: false });
  const commit = async (...parents) => (await topic.commit(new Uint8Array(1), { parents })).id;
  let base = await commit();
  for (let count = 0; count < 64; count++) base = await commit(base);
  const heads = [await commit(base), await commit(base)];
  await topic.flush();

  const page = await app.open();
  await go(page, "Topics");
  const marked = () =>
    page.locator("tr:has(.badge) td:first-child code")
      .evaluateAll((cells) => cells.map((cell) => cell.getAttribute("title")));
  await eventually(marked, heads.toReversed());
  assert.equal(await page.locator(".graph .ring").count(), 2);
  assert.equal(await page.locator(".graph svg > .link").count(), 59);

  const merge = await commit(...heads);
  await topic.flush();
  await eventually(marked, [merge]);
  await page.getByRole("button", { name: "Older" }).click();
  await eventually(() => page.locator("tbody tr").count(), 8);

  const snapshot = await topic.snapshot(new Uint8Array(1));
  await topic.flush();
  await page.getByRole("button", { name: "Newer" }).click();
  await eventually(() => page.locator("tbody tr").count(), 1);
  assert.deepEqual(await marked(), [snapshot.id]);
});

browserTest("consumers show their backlog, and refusals their cause", async (browser) => {
  await using app = await openConsole(browser);
  const queue = app.root.consumer("mail");
  await queue.define({ subject: "ol.v1.tenant.acme.workspace.ops.thread.>", maxDeliveries: 1 });
  for (const text of ["poison", "b", "c", "d"]) await say(app.root, text);
  await queue.nak(await queue.pull({ max: 1 }));
  await queue.pull({ max: 1 });
  const agent = await app.join(await app.root.delegate({ capabilities: AGENT }), {
    thread_id: "t1",
  });
  await assert.rejects(
    agent.publish("permission.resolved", { interaction_id: "p1", resolution: "allowed" }),
  );

  const page = await app.open();
  await go(page, "Consumers");
  await eventually(() => page.getByLabel("mail").locator("dd").allTextContents(), ["2", "1", "1"]);
  await page.getByRole("link", { name: /^event \d/ }).click();
  await page.locator(".json", { hasText: "poison" }).waitFor();
  await page.getByRole("button", { name: "Retry parked" }).click();
  await eventually(async () => (await queue.inspect()).parked, []);

  await go(page, "Refusals");
  await row(page, /Capability missing.*interaction.resolve/).waitFor();
  assert.equal(await page.locator(".row").count(), 1);
  await page.getByLabel("Whole audit trail").check();
  await row(page, "Max deliveries").waitFor();
  await page.getByRole("link", { name: "system" }).click();
  await row(page, "Enrollment").locator("a.open").click();
  await page.getByText("Signed by the broker").waitFor();
});

browserTest("status plots what is written, shows lag, and saves a checkpoint", async (browser) => {
  await using app = await openConsole(browser);
  await say(app.root, "first");
  const follow = {
    url: app.broker.url,
    credential: await app.root.delegate({ capabilities: ["log.replicate"] }),
  };
  const data = await Deno.makeTempDir();
  app.use({ [Symbol.asyncDispose]: () => Deno.remove(data, { recursive: true }) });
  const roots = [{ tenant: "acme", publicKey: app.broker.credential.x }];
  const replica = app.use(await openBroker({ data, roots, follow, verifiers: 1 }));
  const page = await app.open();
  await go(page, "Status");
  await page.getByLabel("Replication").getByText("up to date").waitFor();
  await replica.close();
  await Promise.all(Array.from({ length: 40 }, () => say(app.root, "more")));
  await page.getByLabel("Replication").getByText(/4\d records behind/).waitFor();
  await page.getByRole("img", { name: /peaking at (?!0$)/ }).waitFor();

  const { offset, events_hash } = await app.root.checkpoint();
  await page.getByText(events_hash).waitFor();
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Save checkpoint" }).click();
  const saved = JSON.parse(await Deno.readTextFile(await (await download).path()));
  assert.deepEqual(
    [saved.kind, saved.offset, saved.events_hash],
    ["checkpoint", offset, events_hash],
  );
});

browserTest("the console works where the broker is mounted under a path", async (browser) => {
  await using app = await openConsole(browser);
  await say(app.root, "hello");
  const host = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    if (!request.url.includes("/broker/")) return new Response(null, { status: 404 });
    return app.broker.service.fetch(new Request(request.url.replace("/broker/", "/"), request));
  });
  app.use(host);
  const link = await app.link(undefined, `http://127.0.0.1:${host.addr.port}/broker`);
  const page = await app.open(link.replace("/console#", "/console/#"));
  await row(page, "hello").waitFor();
});
