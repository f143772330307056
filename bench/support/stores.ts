/** Stores that are filled once, through the broker, and shared by scenarios. */
import { cpSync } from "node:fs";
import { inWorkspace, startBroker } from "./broker.ts";
import { asNdjson, envelopes, publish } from "./envelopes.ts";
import { tempFolder } from "./process.ts";
import type { Run } from "./run.ts";
import { headerOf, Wire } from "./wire.ts";

/** A thread of 100 envelopes, spread evenly through every store. */
export const NEEDLE = "needle";

export function envelopeStore(run: Run, count: number): Promise<string> {
  const every = Math.floor(count / 100);
  const thread = (index: number) =>
    index % every === 0 && index < 100 * every ? NEEDLE : `thread-${index * 7919 % 1000}`;
  return run.store(`envelopes-${count}`, async (data) => {
    await using broker = await startBroker({ data });
    await publish(broker.url, asNdjson(envelopes(count, { thread })));
  });
}

/** A copy of a store, for a scenario that writes. */
export function copyOf(store: string): ReturnType<typeof tempFolder> {
  const copy = tempFolder();
  cpSync(store, copy.path, { recursive: true });
  // Otherwise the first fsync would pay for the copy.
  new Deno.Command("sync").outputSync();
  return copy;
}

/** Pages through the workspace. The next page is asked for before this one is parsed. */
export async function readAll(url: string, expected: number, query = ""): Promise<void> {
  using wire = await Wire.open(url);
  const read = (offset = "-1") => wire.send(inWorkspace("GET", `events?offset=${offset}${query}`));
  let count = 0;
  for (let next = read(), done = false; !done;) {
    const page = await next;
    const text = page.body.toString();
    done = headerOf(page, "stream-up-to-date") !== undefined;
    if (!done) next = read(headerOf(page, "stream-next-offset"));
    count += JSON.parse(text).length;
  }
  if (count < expected) throw new Error(`Only ${count} of ${expected} envelopes came.`);
}
