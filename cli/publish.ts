import { type Command, Option } from "commander";
import type { Client } from "../client/client.ts";
import type { Receipt } from "../client/events/batch.ts";
import type { Fields } from "../client/events/draft.ts";
import { Refusal } from "../protocol/errors.ts";
import { isJsonObject, type JsonObject } from "../protocol/json.ts";
import { type InputItem, jsonObjects } from "./json_input.ts";
import {
  agentOption,
  clientCommand,
  duration,
  examples,
  identifier,
  jsonObject,
  threadOption,
  UsageError,
  workspaceOption,
  type WorkspaceOptions,
} from "./options.ts";
import { jsonLine, note, print } from "./output.ts";

interface PublishOptions extends WorkspaceOptions {
  text?: string;
  payload?: JsonObject;
  type?: string;
  thread: string;
  agent?: string;
  to?: string;
  ttl?: number;
  fields?: JsonObject;
}

/** How much may await its receipts before the input is made to wait. */
const WINDOW_ITEMS = 4000;
const WINDOW_BYTES = 16 * 1024 * 1024;

/** `countersign publish` */
export function publishCommand(): Command {
  return clientCommand("publish")
    .summary("sign and publish events")
    .description(
      "Publish --text, --payload, or each JSON object in the input. Without --type, an object " +
        "that has event_type and payload is an envelope, and is signed unless it already is.",
    )
    .argument("[file]", "NDJSON, pretty-printed objects or an array (default: standard input)")
    .addOption(new Option("--text <text>", "a chat message").conflicts(["payload", "type"]))
    .option("--payload <json>", "one payload", jsonObject)
    .option("--type <type>", "the payloads' event type (default: chat.message)")
    .addOption(workspaceOption())
    .addOption(threadOption("the thread").default("main"))
    .addOption(agentOption("speak as this agent"))
    .option("--to <id>", "the conductor that a command is for", identifier)
    .option("--ttl <duration>", "set expires_at this far ahead", duration)
    .option("--fields <json>", "any other fields of the envelope", jsonObject)
    .addHelpText(
      "after",
      examples(
        'countersign publish --text "hello"',
        "countersign publish --type command.requested --to builder \\",
        `  --payload '{"command_id": "c1", "command": "build"}'`,
        "countersign publish --type tool.call --thread t1 calls.ndjson",
        "countersign publish --json < signed.ndjson",
      ),
    )
    .action(publish);
}

async function publish(file: string | undefined, options: PublishOptions): Promise<void> {
  const { text, agent } = options;
  const payload = text === undefined ? options.payload : { role: agent ? "agent" : "human", text };
  if (payload && file) throw new UsageError("Give a file, or --text or --payload, but not both.");
  if (!payload && !file && Deno.stdin.isTerminal()) {
    throw new UsageError('Nothing to publish. Try --text "hello", or pipe in JSON.');
  }
  const { openClient } = await import("./connect.ts");
  if (payload) {
    const { envelope: _, ...receipt } = await sign(await openClient(options), payload, options);
    return print(options.json ? jsonLine(receipt) : describe(receipt));
  }
  const input = file && file !== "-" ? await Deno.open(file) : Deno.stdin;
  // Should the reader of the receipts go away, the process ends with input unsent.
  Deno.exitCode = 1;
  const refused = await publishAll(jsonObjects(input.readable), await sender(options), options);
  Deno.exitCode = refused > 0 ? 1 : 0;
}

function sign(client: Client, payload: JsonObject, options: PublishOptions, own?: Fields) {
  return client.publish(options.type ?? "chat.message", payload, {
    thread_id: options.thread,
    source_agent_id: options.agent,
    destination_conductor_id: options.to,
    expires_at: options.ttl ? new Date(Date.now() + options.ttl) : undefined,
    ...options.fields,
    ...own,
  });
}

type Send = (value: JsonObject, text: string) => Promise<Receipt>;

async function sender(options: PublishOptions): Promise<Send> {
  const { generateCredential } = await import("../protocol/keys/credential.ts");
  const { openClient } = await import("./connect.ts");
  let keyless: UsageError | undefined;
  const client = await openClient(options).catch((error) => {
    if (!(error instanceof UsageError)) throw error;
    keyless = error;
    // A signed envelope speaks for itself, so this key is never used.
    return openClient(options, generateCredential("default"));
  });
  return async (item, text) => {
    // `tail` prints each envelope inside an item.
    const value = isJsonObject(item.envelope) ? item.envelope : item;
    const isEnvelope = options.type === undefined && value.event_type !== undefined;
    if (isEnvelope && "signature" in value) {
      return await client.publishSigned(value === item ? text : JSON.stringify(value));
    }
    if (keyless) throw keyless;
    const { event_type: type, payload, ...fields } = value;
    const { envelope: _, ...receipt } =
      await (isEnvelope
        ? sign(client, payload as JsonObject, { ...options, type: type as string }, fields)
        : sign(client, item, options));
    return receipt;
  };
}

/** Reports each outcome in the input's order, as soon as it is known. Returns how many were refused. */
async function publishAll(
  items: AsyncIterable<InputItem>,
  send: Send,
  { json }: PublishOptions,
): Promise<number> {
  const total = { published: 0, duplicate: 0, refused: 0 };
  const window: Promise<void>[] = [];
  const broken = Promise.withResolvers<never>();
  let reported: Promise<void> = Promise.resolve();
  let windowBytes = 0;

  function tell(line: number, outcome: Receipt | Error): void {
    if (!(outcome instanceof Error)) {
      total[outcome.duplicate ? "duplicate" : "published"]++;
    } else if (outcome instanceof Refusal && !outcome.retryable && outcome.code !== "not_leader") {
      total.refused++;
      if (!json) note(`line ${line}: ${outcome.message} [${outcome.code}]`);
    } else {
      note(`Stopped at line ${line}: it and those after it have no receipt.`);
      throw outcome;
    }
    if (json) print(jsonLine(outcome instanceof Refusal ? { ...outcome.toJSON(), line } : outcome));
  }

  async function feed(): Promise<void> {
    for await (const { line, bytes, value, text } of items) {
      const outcome = value instanceof Refusal
        ? value
        : send(value, text!).catch((error: Error) => error);
      const told: Promise<void> = reported = reported.then(async () => {
        tell(line, await outcome);
        window.shift();
        windowBytes -= bytes;
      });
      told.catch(broken.reject);
      window.push(told);
      windowBytes += bytes;
      while (window.length >= WINDOW_ITEMS || windowBytes >= WINDOW_BYTES) await window[0];
    }
    await reported;
  }

  await Promise.race([feed(), broken.promise]);
  if (!json) {
    print(`${total.published} published, ${total.duplicate} duplicate, ${total.refused} refused`);
  }
  return total.refused;
}

function describe({ event_id, offset, duplicate }: Receipt): string {
  if (offset === undefined) return `Relayed ${event_id}`;
  return `${duplicate ? "Already had" : "Published"} ${event_id} at offset ${offset}`;
}
