/**
 * The baseline: what a careful team would build to get verified, durable events. It checks schemas
 * and signatures on every core, and pipelines its publishes to JetStream. It has no delegations,
 * quotas or hash chain.
 */
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { Thread } from "../../store/thread.ts";
import type { Verified } from "./worker.ts";

const client = jetstream(await connect(JSON.parse(Deno.args[0])), { timeout: 60_000 });
const threads = Array.from(
  { length: navigator.hardwareConcurrency },
  () => new Thread<string[], (Verified | null)[]>(new URL("./worker.ts", import.meta.url)),
);
const waiting: { text: string; result: PromiseWithResolvers<Verified | null> }[] = [];

/** Envelopes that arrive while the workers are busy share a message, as they do in Countersign. */
function dispatch(): void {
  const thread = threads.reduce((best, next) => next.load < best.load ? next : best);
  if (thread.load >= 2 || waiting.length < (thread.load > 0 ? 12 : 1)) return;
  const job = waiting.splice(0, 64);
  thread.run(job.map(({ text }) => text)).then((results) => {
    job.forEach(({ result }, index) => result.resolve(results[index]));
    dispatch();
  });
}

async function publish(text: string): Promise<string> {
  const result = Promise.withResolvers<Verified | null>();
  waiting.push({ text, result });
  dispatch();
  const verified = await result.promise;
  if (!verified) return '{"code":"refused"}\n';
  const { seq, duplicate } = await client.publish(verified.subject, text, { msgID: verified.id });
  return `${JSON.stringify({ event_id: verified.id, offset: seq, duplicate })}\n`;
}

Deno.serve({
  hostname: "127.0.0.1",
  port: 0,
  onListen: ({ port }) => console.log(`http://127.0.0.1:${port}`),
}, async (request) => {
  const lines = (await request.text()).split("\n").filter(Boolean);
  return new Response((await Promise.all(lines.map(publish))).join(""));
});
