import { type Command, Option } from "commander";
import type { Client } from "../client/client.ts";
import { workspacePrefix } from "../protocol/envelope/subject.ts";
import { identifier, threadOption } from "./options.ts";

/** The options of {@link withFilters}. */
export interface FilterOptions {
  thread?: string;
  conductor?: string;
  type?: string;
  subject?: string;
}

/** Adds the options that choose among a workspace's envelopes. */
export function withFilters(command: Command): Command {
  return command
    .addOption(threadOption("only this thread"))
    .option("--conductor <id>", "only the commands for this conductor", identifier)
    .option("--type <type>", "only this event type")
    .addOption(
      new Option("--subject <pattern>", "only this NATS pattern").conflicts(["conductor", "type"]),
    );
}

/** The pattern that the filters stand for. The thread, which may come from the environment, yields. */
export async function subjectOf(
  client: Client,
  filters: FilterOptions,
): Promise<string | undefined> {
  const { thread, conductor, type, subject } = filters;
  if (subject !== undefined) return subject;
  const tenant = await client.connection.tenant();
  if (type !== undefined) {
    return (await client.catalog()).patternFor(type, {
      tenant_id: tenant,
      workspace_id: client.workspace,
      thread_id: thread,
      conductor_id: conductor,
    });
  }
  const prefix = workspacePrefix(tenant, client.workspace);
  if (conductor) return `${prefix}.conductor.${conductor}.command.>`;
  return thread && `${prefix}.thread.${thread}.>`;
}
