import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { builtInRegistry } from "../../protocol/envelope/built_in.ts";
import { Registry } from "../../protocol/envelope/registry.ts";
import { browserTest } from "../support/chromium.ts";
import { choose, eventually, go, openConsole, row, say } from "./support.ts";

const texts = (page: Page) => page.locator(".row .prose").allTextContents();
const numbered = (from, to) => Array.from({ length: to - from }, (_, at) => `line ${from + at}`);
const scroller = (page: Page) => page.locator(".stream .scroller");

browserTest(
  "the timeline pairs requests with replies, live and across a restart",
  async (browser) => {
    await using app = await openConsole(browser);
    const { root } = app;
    const call = { call_id: "c1", agent_id: "coder", tool_name: "grep" };
    await root.publish("tool.call", call);
    await root.publish("tool.call", { ...call, tool_name: "curl" }, { thread_id: "t2" });
    await root.publish(
      "command.requested",
      { command_id: "k1", command: "build" },
      { destination_conductor_id: "builder" },
    );
    const page = await app.open();
    await row(page, /grep.*no result yet/).waitFor();

    const error = { code: "enoent", message: "No such file." };
    await root.publish("tool.result", {
      call_id: "c1",
      outcome: "failed",
      duration_ms: 1500,
      error,
    });
    await row(page, /grep.*failed · 1.5 s.*No such file/).waitFor();
    await row(page, /curl.*no result yet/).waitFor();

    await page.getByRole("navigation", { name: "Threads" }).getByText("t1").click();
    await eventually(() => row(page, "curl").count(), 0);
    await app.broker.restart();
    for (const status of ["accepted", "completed"] as const) {
      await root.publish(
        "command.result",
        { command_id: "k1", status },
        { thread_id: undefined, source_conductor_id: "builder", conductor_epoch: 1 },
      );
    }
    await row(page, /run build.*completed/).waitFor();
    assert.equal(await page.locator(".row").count(), 2);

    await page.getByLabel("Filter events").fill("NO SUCH");
    await eventually(() => page.locator(".row").count(), 1);
    await row(page, /grep.*failed/).waitFor();
    await page.getByLabel("Kind").selectOption("Messages");
    await page.getByText("No match").waitFor();
    await say(root, "another matter");
    await say(root, "no such luck");
    await eventually(() => texts(page), ["no such luck"]);
  },
);

browserTest("a long log is shown through a bounded window, with no gap", async (browser) => {
  await using app = await openConsole(browser);
  const write = (from, to) => Promise.all(numbered(from, to).map((text) => say(app.root, text)));
  await write(0, 1200);
  const page = await app.open();
  await eventually(() => texts(page), numbered(1100, 1200));
  assert.ok(
    app.sent.filter((one) => one.includes("/events?")).every((one) => /last=100\b/.test(one)),
  );

  const top = async (text) => Math.round((await row(page, text).boundingBox()).y);
  await scroller(page).evaluate((box) => box.scrollTop = 0);
  await page.getByText("Jump to latest").waitFor();
  const before = await top("line 1100");
  await page.getByText("Show earlier").click();
  await eventually(() => texts(page), numbered(1000, 1200));
  assert.ok(Math.abs(await top("line 1100") - before) <= 1, "the reader keeps their place");

  // A reader who has scrolled away loses nothing from the window; it stops instead.
  await write(1200, 1400);
  await page.getByText("Show later").waitFor();
  assert.deepEqual(await texts(page), numbered(1000, 1300));
  assert.ok(Math.abs(await top("line 1100") - before) <= 1);
  await page.getByText("Show earlier").click();
  await eventually(() => texts(page), numbered(900, 1200));
  await page.getByText("Show later").click();
  await eventually(() => texts(page), numbered(1000, 1300));

  await page.getByText("Jump to latest").click();
  await eventually(() => texts(page), numbered(1300, 1400));
  await write(1400, 1800);
  await eventually(() => texts(page), numbered(1500, 1800));
  await eventually(async () => await top("line 1799") < page.viewportSize().height, true);

  await page.getByLabel("Filter events").fill("line 77");
  await eventually(() => texts(page), ["line 77", ...numbered(770, 780)]);
});

browserTest("event text stays text, and what is hidden is announced", async (browser) => {
  await using app = await openConsole(browser);
  const markup = '<img src="/x" onerror="alert(1)"><b>bold</b>';
  await say(app.root, markup);
  await say(app.root, `${"\n".repeat(100)}the small print`);
  await say(app.root, "x".repeat(1_000_000));
  await app.root.publish("permission.requested", {
    interaction_id: "p1",
    agent_id: "coder",
    tool_name: "shell",
    on_timeout: "deny",
    arguments: "ls \u202etxt.exe",
    tool_input: { markup },
  });
  const page = await app.open();
  await page.getByText("ls \\u202etxt.exe").waitFor();
  assert.equal((await texts(page))[0], markup);
  await page.getByText("Show more (998,500 characters hidden)").waitFor();
  assert.equal(await page.getByText("the small print").count(), 0);
  await page.getByText("Show more").first().click();
  await page.getByText("the small print").waitFor();

  await row(page, "asks to use").locator("a.open").click();
  await page.locator(".json", { hasText: "<b>bold</b>" }).waitFor();
  assert.equal(await page.locator("main img, main b, aside img, aside b").count(), 0);
  await row(page, "xxx").locator("a.open").click();
  await page.getByText("Save it to see the other").waitFor();
});

browserTest("it works by keyboard alone, and fits a phone in the dark", async (browser) => {
  await using app = await openConsole(browser);
  await app.root.delegate({ id: "a".repeat(63), capabilities: ["event.read"] });
  await say(app.root, "first");
  const { offset } = await say(app.root, `second ${"w".repeat(300)}`, {
    thread_id: "t".repeat(63),
  });
  await say(app.root, "third");
  const page = await app.open();
  await row(page, "third").waitFor();
  for (const key of ["k", "k", "k", "j", "Enter"]) await page.keyboard.press(key);
  await page.locator(".json", { hasText: "second" }).waitFor();
  await page.keyboard.press("Escape");
  const focused = (of: Page) => of.evaluate(() => document.activeElement.ariaLabel);
  await eventually(() => focused(page), `Open event ${offset}`);
  await page.keyboard.press("/");
  await page.keyboard.type("jk");
  assert.equal(await page.getByLabel("Filter events").inputValue(), "jk");

  const phone = await app.open(undefined, {
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  const ground = (of: Page) => of.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const spills = () =>
    phone.locator("html, .scroller")
      .evaluateAll((boxes) => boxes.some((box) => box.scrollWidth > box.clientWidth));
  await row(phone, "second").locator("a.open").click();
  await phone.getByText("Verified in this browser").waitFor();
  assert.notEqual(await ground(phone), await ground(page));
  assert.equal(await spills(), false);
  await phone.getByLabel("Close").click();
  for (
    const [view, text] of [["Keys", "aaaa"], ["Status", "Everything is kept"], ["Timeline", "www"]]
  ) {
    await go(phone, view);
    await phone.getByText(text).first().waitFor();
    assert.equal(await spills(), false, view);
  }
});

browserTest("a registry's own types and payloads are shown as they are", async (browser) => {
  const { yaml, schemas } = builtInRegistry.source;
  const anything = '{"type": "object"}';
  const registry = new Registry({
    yaml: yaml.replace("type: decision.record", "type: invoice.paid"),
    schemas: {
      ...schemas,
      "schemas/payload/decision.record.json": anything,
      "schemas/payload/audit.schema.json": anything,
    },
  });
  await using app = await openConsole(browser, { registry });
  await app.root.publish("invoice.paid", { amount: 12 });
  await app.root.publish<string>("audit.schema", { detail: { occurrences: { toString: 1 } } });
  await say(app.root, "still here");
  const page = await app.open();
  await row(page, /published invoice.paid.*"amount": 12/s).waitFor();
  await row(page, /published audit.schema.*toString/s).waitFor();
  await row(page, "still here").waitFor();
});

browserTest("new events do not move a button that the pointer is on", async (browser) => {
  await using app = await openConsole(browser);
  await Promise.all(numbered(0, 30).map((text) => say(app.root, text)));
  const asked = app.root.askPermission({ agent_id: "coder", tool_name: "shell" });
  const page = await app.open();
  await choose(page, "Load credential", app.broker.credential);
  const allow = page.getByRole("button", { name: "Allow" });
  await allow.hover();
  const before = await allow.boundingBox();
  await Promise.all(numbered(30, 40).map((text) => say(app.root, text)));
  await row(page, "line 39").waitFor();
  assert.deepEqual(await allow.boundingBox(), before);
  await page.mouse.down();
  await page.mouse.up();
  assert.equal((await asked).allowed, true);
});
