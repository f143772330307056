import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Browser } from "playwright-core";
import { integration } from "./permissions.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

function findChromium(): string | undefined {
  return (Deno.env.get("PATH") ?? "").split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find(existsSync);
}

/** A test in the Chromium that is on PATH. Without one, it is reported as ignored. */
export function browserTest(name: string, fn: (browser: Browser) => Promise<void>) {
  const maySearch = (["env", "read"] as const)
    .every((name) => Deno.permissions.querySync({ name }).state === "granted");
  const executablePath = maySearch && findChromium();
  if (!executablePath) return Deno.test.ignore(name, () => {});
  integration(name, async () => {
    const { chromium } = await import("playwright-core");
    await using browser = await chromium.launch({ executablePath });
    await fn(browser);
  });
}
