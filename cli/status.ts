import type { Command } from "commander";
import type { LogStatus } from "../protocol/log/status.ts";
import { clientCommand, type ClientOptions, examples } from "./options.ts";
import { note, report } from "./output.ts";

/** `countersign status` */
export function statusCommand(): Command {
  return clientCommand("status")
    .summary("show where the tenant's log stands on each broker")
    .description(
      "Show where the tenant's log stands on each broker that --url names. Any credential will " +
        "do. Exits 1 if a broker does not answer, or is a follower that cannot follow.",
    )
    .addHelpText(
      "after",
      examples("countersign status", "countersign status --url http://a:8000,http://b:8000 --json"),
    )
    .action(async (options: ClientOptions) => {
      const { DEFAULT_URL } = await import("../client/connection.ts");
      const { connect } = await import("./connect.ts");
      const urls = options.url ?? [DEFAULT_URL];
      // A connection each, since one with several URLs would pass over a broker that is away.
      const connections = await Promise.all(urls.map((url) => connect({ ...options, url: [url] })));
      const answers = await Promise.allSettled(
        connections.map((connection) => connection.json<LogStatus>("GET", "status")),
      );
      for (const [index, answer] of answers.entries()) {
        const url = urls[index];
        if (answer.status === "fulfilled") {
          report(options, { url, ...answer.value }, describe(url, answer.value));
        } else if (urls.length === 1) throw answer.reason;
        else note(`error: ${url}: ${answer.reason.message}`);
        if (answer.status === "rejected" || answer.value.fault) Deno.exitCode = 1;
      }
    });
}

function describe(url: string, status: LogStatus): string[] {
  const { offset, visible, leader, lag, followers, fault, retention, horizon } = status;
  const rows: [string, string | false | null][] = [
    ["offset", `${offset}, in epoch ${status.epoch}`],
    ["hash", status.events_hash],
    ["node key", status.node_key_id],
    ["follows", leader && `${leader}${lag === null ? "" : `, ${behind(lag)} when last heard`}`],
    ["fault", fault && `${fault.detail} [${fault.code}]`],
    ["needs", status.min_followers > 0 && `${status.min_followers} of its followers`],
    ["waiting", visible < offset && `all after offset ${visible}, until followers have it`],
    ...followers.map((
      one,
    ): [string, string] => ["follower", `${one.key_id}  ${behind(offset - one.offset)}`]),
    ["retention", retention && `${Number((retention.ms / 86_400_000).toPrecision(3))}d`],
    ["horizon", horizon > 0 && `records have been removed up to offset ${horizon}`],
    ["held by", retention && retention.held_by],
  ];
  return [
    `${url}  ${status.role} of ${status.tenant_id}`,
    ...rows.filter(([, value]) => value).map(([name, value]) => `  ${name.padEnd(11)}${value}`),
  ];
}

function behind(records: number): string {
  return records > 0 ? `${records} record${records === 1 ? "" : "s"} behind` : "up to date";
}
