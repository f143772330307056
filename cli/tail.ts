import { setImmediate } from "node:timers";
import { type Command, Option } from "commander";
import type { Received } from "../client/events/verifier.ts";
import { hasType } from "../protocol/envelope/envelope.ts";
import { type FilterOptions, subjectOf, withFilters } from "./filter.ts";
import {
  clientCommand,
  examples,
  list,
  upTo,
  UsageError,
  workspaceOption,
  type WorkspaceOptions,
} from "./options.ts";
import { harmless, jsonLine, note, print } from "./output.ts";

interface TailOptions extends WorkspaceOptions, FilterOptions {
  follow?: boolean;
  last?: number;
  after?: string;
  verify?: boolean;
  trust?: string[];
}

/** The most of a payload that a terminal is shown. */
const SHOWN_CHARACTERS = 2000;

/** `countersign tail` */
export function tailCommand(): Command {
  return withFilters(clientCommand("tail").addOption(workspaceOption()))
    .summary("read a workspace's events, and follow them")
    .description("Print a workspace's events: readable on a terminal, and as NDJSON in a pipe.")
    .option("-f, --follow", "stay, and print new events as they come")
    .option("-n, --last <count>", "start at the latest so many", upTo(1000))
    .addOption(
      new Option("--after <offset>", 'start after this offset, or "now"').conflicts("last"),
    )
    .option("--verify", "check each event back to a root, and stop at one that fails")
    .addOption(
      new Option("--trust <[domain=]key>", "verify against these roots (default: the key's own)")
        .argParser(list(String)).implies({ verify: true }),
    )
    .addHelpText(
      "after",
      examples(
        "countersign tail --last 20 --follow",
        "countersign tail --thread main --verify",
        "countersign tail --type chat.message | jq -r .envelope.payload.text",
      ),
    )
    .action(tail);
}

async function tail(options: TailOptions): Promise<void> {
  const { openClient } = await import("./connect.ts");
  const client = await openClient(options);
  const roots = options.trust?.map((text) => {
    const [publicKey, trustDomain = "tenant"] = text.split("=").reverse();
    return { publicKey, trustDomain };
  });
  if (options.verify && !roots && !(await client.connection.signer()).rootPublicKey) {
    throw new UsageError("This credential does not name its root; pass --trust PUBLIC_KEY.");
  }
  const query = {
    subject: await subjectOf(client, options),
    offset: options.after,
    last: options.last,
    verify: options.verify && { roots },
  };
  // Following outlasts any outage, so a wrong URL has to be found out first.
  if (options.follow) await client.me();
  let away = false;
  const items = !options.follow ? client.read(query) : client.follow({
    ...query,
    onStatus(status, cause) {
      if (status === "offline") note(`${cause?.message} Trying again.`);
      else if (away) note("Connected again.");
      away = status === "offline";
    },
  });
  const format = options.json || !Deno.stdout.isTerminal() ? jsonLine : readable;
  // Events that come together are written together.
  const lines: string[] = [];
  const flush = () => print(lines.splice(0));
  try {
    for await (const item of items) if (lines.push(format(item)) === 1) setImmediate(flush);
  } finally {
    flush();
  }
}

/** One line for one event, so that no event's text can pass for another event. */
function readable({ offset, accepted_at, envelope }: Received): string {
  const time = (accepted_at ?? envelope.occurred_at).slice(0, 19);
  const signer = envelope.signer_key_id.slice(0, 8);
  const agent = envelope.source_agent_id ? `/${envelope.source_agent_id}` : "";
  const content = hasType(envelope, "chat.message")
    ? `${envelope.payload.role}: ${envelope.payload.text}`
    : `${envelope.event_type} ${JSON.stringify(envelope.payload)}`;
  const shown = content.length > SHOWN_CHARACTERS
    ? `${content.slice(0, SHOWN_CHARACTERS)}… (--json shows it all)`
    : content;
  const place = String(offset ?? "-").padStart(6);
  return harmless([place, `${time}Z`, signer + agent, envelope.thread_id ?? "-", shown].join("  "));
}
