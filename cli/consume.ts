import { resolve } from "node:path";
import { Command } from "commander";
import type { Client } from "../client/client.ts";
import type { ConsumerState, Message } from "../client/events/consumer.ts";
import { type FilterOptions, subjectOf, withFilters } from "./filter.ts";
import { interruption } from "./interrupt.ts";
import {
  clientCommand,
  count,
  duration,
  examples,
  identifier,
  upTo,
  UsageError,
  workspaceOption,
  type WorkspaceOptions,
} from "./options.ts";
import { jsonLine, note, print, report } from "./output.ts";

interface RunOptions extends WorkspaceOptions, FilterOptions {
  exec?: string;
  concurrency?: number;
  count?: number;
  ackWait?: number;
  maxDeliveries?: number;
}

const EXAMPLES = examples(
  "countersign consume builds --conductor builder --exec ./build.sh",
  "countersign consume archive --type chat.message >> chat.ndjson",
  "countersign consume inspect builds",
  "countersign consume retry builds",
);

/** `countersign consume` */
export function consumeCommand(): Command {
  const run = withFilters(named("run"))
    .summary("work through a consumer's messages (the default)")
    .description(
      "Work through a consumer's messages, creating it from the filters if it is new. " +
        "Each is printed as NDJSON, or given to --exec, and then acknowledged.",
    )
    .option("--exec <command>", "run this with each envelope on its input; exit 0 acknowledges")
    .option("--concurrency <count>", "how many to run at once (default: 1)", upTo(1000))
    .option("--count <count>", "stop after so many have succeeded", upTo(1e9))
    .option("--ack-wait <duration>", "redeliver this long after a worker dies", duration)
    .option("--max-deliveries <count>", "park a message after so many tries", count)
    .addHelpText("after", EXAMPLES)
    .action(work);
  return new Command("consume")
    .summary("run a program for each event, from a durable queue")
    .description("Durable consumers: queues that workers share, and that survive restarts.")
    .addCommand(run, { isDefault: true })
    .addCommand(
      clientCommand("list").addOption(workspaceOption())
        .description("list the consumers").action(listAll),
    )
    .addCommand(named("inspect").description("show a consumer's backlog").action(inspect))
    .addCommand(
      named("retry").description("put parked messages back in the queue")
        .argument("[offsets...]", "which ones (default: all)", offsets).action(retry),
    )
    .addCommand(named("delete").description("delete a consumer, but no events").action(remove))
    .addHelpText("after", EXAMPLES);
}

function named(command: string): Command {
  return clientCommand(command)
    .argument("<name>", "the consumer", identifier).addOption(workspaceOption());
}

function offsets(text: string, earlier: number[] = []): number[] {
  return [...earlier, count(text)];
}

async function open(options: WorkspaceOptions): Promise<Client> {
  return await (await import("./connect.ts")).openClient(options);
}

async function work(name: string, options: RunOptions): Promise<void> {
  const client = await open(options);
  await define(client, name, options);
  using interrupted = interruption();
  const enough = new AbortController();
  let left = options.count ?? Infinity;
  await client.consumer(name).work(async (message, signal) => {
    if (options.exec === undefined) print(jsonLine(message));
    else await execute(client, options.exec, message, options, signal);
    if (--left === 0) enough.abort();
  }, {
    concurrency: options.concurrency,
    signal: AbortSignal.any([interrupted.signal, enough.signal]),
    onError: (error, { offset, delivery }) =>
      note(`offset ${offset}, delivery ${delivery}: ${(error as Error).message}`),
  });
}

/** Creates or updates the consumer. What the options leave out stays as it was. */
async function define(client: Client, name: string, options: RunOptions): Promise<void> {
  const consumer = client.consumer(name);
  const known = await consumer.inspect()
    .catch((error) => error.code === "not_found" ? undefined : Promise.reject(error));
  const subject = await subjectOf(client, options) ?? known?.subject;
  if (subject === undefined) {
    throw new UsageError(
      `There is no consumer ${name}. To create it, give --thread, --conductor, --type or --subject.`,
    );
  }
  await consumer.define({
    subject,
    ackWaitMs: options.ackWait ?? known?.ack_wait_ms,
    maxDeliveries: options.maxDeliveries ?? known?.max_deliveries,
  });
}

async function execute(
  client: Client,
  command: string,
  { offset, delivery, envelope }: Message,
  options: RunOptions,
  signal: AbortSignal,
): Promise<void> {
  const { urlVariable } = await import("./connect.ts");
  const { runShell } = await import("./shell.ts");
  const env = {
    ...urlVariable(client.connection),
    COUNTERSIGN_KEY: options.key ? resolve(options.key) : resolve(options.data, "root.jwk"),
    COUNTERSIGN_WORKSPACE: client.workspace,
    COUNTERSIGN_OFFSET: String(offset),
    COUNTERSIGN_DELIVERY: String(delivery),
  };
  const code = await runShell(command, { env, input: `${jsonLine(envelope)}\n`, signal });
  if (code !== 0) throw new Error(`the program exited with ${code}`);
}

async function listAll(options: WorkspaceOptions): Promise<void> {
  const consumers = await (await open(options)).consumers();
  const lines = consumers.map(({ name, subject }) => `${name}  ${subject}`);
  report(options, { consumers }, lines.length > 0 ? lines : "No consumers.");
}

async function inspect(name: string, options: WorkspaceOptions): Promise<void> {
  const state: ConsumerState = await (await open(options)).consumer(name).inspect();
  report(options, state, [
    `subject    ${state.subject}`,
    `delivery   ${state.max_deliveries} tries, ${state.ack_wait_ms / 1000} s to acknowledge`,
    `waiting    ${state.waiting}`,
    `in flight  ${state.in_flight}`,
    `parked     ${state.parked.map(({ offset }) => `offset ${offset}`).join(", ") || "none"}`,
  ]);
}

async function retry(name: string, chosen: number[], options: WorkspaceOptions): Promise<void> {
  const consumer = (await open(options)).consumer(name);
  const offsets = chosen.length > 0
    ? chosen
    : (await consumer.inspect()).parked.map(({ offset }) => offset);
  if (offsets.length > 0) await consumer.retry(offsets);
  report(options, { offsets }, `Queued again: ${offsets.join(", ") || "nothing was parked"}`);
}

async function remove(name: string, options: WorkspaceOptions): Promise<void> {
  await (await open(options)).consumer(name).delete();
  report(options, {}, `Deleted ${name}`);
}
