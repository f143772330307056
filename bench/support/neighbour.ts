/** A busy tenant: it replays its log or publishes as fast as it can, until it is stopped. */
import { asNdjson, envelopes, publish } from "./envelopes.ts";
import { readAll } from "./stores.ts";

const [load, url] = Deno.args;
const flood = load === "floods" ? [...asNdjson(envelopes(200_000))] : undefined;
console.log(`It ${load} ${url}`);
if (flood) {
  await publish(url, flood);
  throw new Error("The flood ended before the measurement.");
}
while (true) await readAll(url, 1);
