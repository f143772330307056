import assert from "node:assert/strict";
import type { Browser, Page } from "playwright-core";
import { serveNotepad } from "../../examples/notepad/server.ts";
import { startBroker } from "../support/broker.ts";
import { browserTest } from "../support/chromium.ts";
import { filesHolding, Link, until } from "./support.ts";

const note = (page: Page) => page.getByLabel("Note").inputValue();
const status = (page: Page, text: string) => page.getByText(text, { exact: true }).waitFor();

async function type(page: Page, key: string, text: string) {
  await page.getByLabel("Note").press(key);
  await page.keyboard.type(text);
}

/** The page reaches the broker through a link, because going offline leaves open streams alone. */
async function notepad(browser: Browser) {
  const stack = new AsyncDisposableStack();
  const link = new Link("");
  const broker = await startBroker({ cors: ["*"], store: undefined });
  link.target = stack.use(broker).url;
  const server = stack.use(await serveNotepad(stack.use(link).url, broker.credential, 0));
  const contexts = [stack.use(await browser.newContext()), stack.use(await browser.newContext())];
  const failures = [];
  return {
    broker,
    failures,
    async open(user: number, url = `http://127.0.0.1:${server.addr.port}/`) {
      const page = await contexts[user].newPage();
      page.on("pageerror", (error) => failures.push(error));
      await page.goto(url);
      await status(page, "Online · Saved");
      await page.evaluate("navigator.serviceWorker.ready");
      return page;
    },
    async setOffline(offline: boolean) {
      link[offline ? "cut" : "mend"]();
      await Promise.all(contexts.map((context) => context.setOffline(offline)));
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

browserTest("two pages edit, go offline, edit, reload, reconnect and converge", async (browser) => {
  await using app = await notepad(browser);
  const alice = await app.open(0);
  await type(alice, "End", "shared words");
  const bob = await app.open(1, alice.url());
  await until(async () => await note(bob) === "shared words");
  await type(bob, "End", " and more");
  await until(async () => await note(alice) === "shared words and more");

  await app.setOffline(true);
  await type(alice, "Home", "From Alice: ");
  await type(bob, "End", ", says Bob");
  for (const page of [alice, bob]) {
    await status(page, "Offline · Saved on this device");
    await page.reload();
    await status(page, "Offline · Saved on this device");
  }
  assert.equal(await note(alice), "From Alice: shared words and more");
  assert.equal(await note(bob), "shared words and more, says Bob");

  await app.setOffline(false);
  for (const page of [alice, bob]) {
    await until(async () => await note(page) === "From Alice: shared words and more, says Bob");
    await status(page, "Online · Saved");
  }
  assert.deepEqual(filesHolding(app.broker.dataDir, ["shared words", "Alice", "says Bob"]), []);
  assert.deepEqual(app.failures, []);
});

browserTest("two tabs share one outbox, and either sends what the other wrote", async (browser) => {
  await using app = await notepad(browser);
  const first = await app.open(0);
  const second = await app.open(0, first.url());
  const readOnly = await first.getByText("Link to read").getAttribute("href");
  const reader = await app.open(1, new URL(readOnly, first.url()).href);
  assert.ok(!await reader.getByLabel("Note").isEditable());

  await app.setOffline(true);
  await type(first, "End", "one tab");
  await until(async () => await note(second) === "one tab");
  await type(second, "End", " and the other");
  await until(async () => await note(first) === "one tab and the other");
  await first.close();
  await app.setOffline(false);
  await until(async () => await note(reader) === "one tab and the other");
  assert.deepEqual(app.failures, []);
});
