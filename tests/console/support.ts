import assert from "node:assert/strict";
import type { Browser, Page } from "playwright-core";
import { consoleLink } from "../../cli/console_link.ts";
import { connect, Signer } from "../../client/mod.ts";
import { startBroker } from "../support/broker.ts";

export const AGENT = ["thread.write", "interaction.request", "event.read"];

/**
 * A broker with the workspace `ops`, and pages on its console. Disposing of it asserts that no page
 * threw, broke its content policy, or asked anything of another origin.
 */
export async function openConsole(browser: Browser, options = {}) {
  const stack = new AsyncDisposableStack();
  const broker = stack.use(await startBroker(options));
  const faults = [];
  const sent: string[] = [];
  stack.defer(() => assert.deepEqual(faults, []));

  const join = async (credential, defaults = {}) =>
    stack.use(await connect({ url: broker.url, credential, workspace: "ops", defaults }));
  const root = await join(broker.credential, { thread_id: "t1" });

  async function link(credential = broker.credential, url = broker.url) {
    const signer = await Signer.from(credential);
    return consoleLink(url, await signer.token(), signer, "ops");
  }

  async function open(url?: string, contextOptions = {}): Promise<Page> {
    url ??= await link();
    const page = await stack.use(await browser.newContext(contextOptions)).newPage();
    page.on("pageerror", (error) => faults.push(error));
    page.on("console", (line) => /Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
      sent.push(JSON.stringify([request.url(), request.headers(), request.postData()]));
    });
    await page.goto(url);
    return page;
  }

  return {
    broker,
    root,
    /** Every request that a page has made, as text. */
    sent,
    join,
    link,
    open,
    use: (thing) => stack.use(thing),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

export const say = (client, text, fields = {}) =>
  client.publish("chat.message", { role: "agent", text }, fields);

export const row = (page: Page, hasText: string | RegExp) => page.locator(".row", { hasText });

export const go = (page: Page, view: string) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view }).click();

/** Presses a button that asks for a credential file, and gives it this one. */
export async function choose(page: Page, button: string, content: object | string) {
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: button }).first().click();
  const text = typeof content === "string" ? content : JSON.stringify(content);
  await (await chooser).setFiles({ name: "key.jwk", mimeType: "", buffer: Buffer.from(text) });
}

/** Waits until `read` gives the expected value. */
export async function eventually(read: () => Promise<unknown>, expected: unknown) {
  for (const deadline = Date.now() + 30_000;;) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}
