// A conductor's worker, in a process of its own so that the story can kill it.
// It reads `{url, credential, epoch, buildMs}` from standard input. The build is simulated.

import { connect, hasType } from "../../client/mod.ts";
import { setTimeout as sleep } from "node:timers/promises";

const { url, credential, epoch, buildMs } = await new Response(Deno.stdin.readable).json();
await using client = await connect({
  url,
  credential,
  workspace: "ops",
  defaults: { source_conductor_id: "builder", conductor_epoch: epoch },
});

const done = new AbortController();
await client.consumer("builds").work(async ({ envelope, delivery }) => {
  if (!hasType(envelope, "command.requested")) return;
  const { command_id } = envelope.payload;
  const links = { correlation_id: envelope.correlation_id, causation_id: envelope.event_id };
  await client.publish("command.result", { command_id, status: "accepted" }, links);
  await sleep(buildMs);
  const result = { delivery };
  await client.publish("command.result", { command_id, status: "completed", result }, links);
  done.abort();
}, { signal: done.signal });
