import { type Command, Option } from "commander";
import type { Client } from "../client/client.ts";
import { listPending, resolutionOf } from "../client/events/resolution.ts";
import type { Envelope } from "../protocol/envelope/envelope.ts";
import { workspacePrefix } from "../protocol/envelope/subject.ts";
import { Refusal } from "../protocol/errors.ts";
import {
  clientCommand,
  examples,
  identifier,
  threadOption,
  UsageError,
  workspaceOption,
  type WorkspaceOptions,
} from "./options.ts";
import { report } from "./output.ts";

interface AnswerOptions extends WorkspaceOptions {
  thread?: string;
  allow?: boolean;
  deny?: boolean;
  reason?: string;
  text?: string;
}

type Kind = "permission" | "question";

/** `countersign answer` */
export function answerCommand(): Command {
  return clientCommand("answer")
    .summary("allow or deny a request, or answer a question")
    .description("Resolve a permission request or a question. With no id, list those that wait.")
    .argument("[id]", "the interaction id", identifier)
    .addOption(new Option("--allow", "allow the request").conflicts(["deny", "text"]))
    .addOption(new Option("--deny", "deny it").conflicts("text"))
    .addOption(new Option("--reason <text>", "why").conflicts("text"))
    .option("--text <answer>", "answer the question")
    .addOption(workspaceOption())
    .addOption(threadOption("its thread; needed only by a key that cannot read it"))
    .addHelpText(
      "after",
      examples(
        "countersign answer",
        'countersign answer ID --deny --reason "not on a Friday"',
        "countersign answer ID --text eu",
      ),
    )
    .action(answer);
}

async function answer(id: string | undefined, options: AnswerOptions): Promise<void> {
  const { allow, deny, text, reason } = options;
  if ((id !== undefined) !== (allow || deny || text !== undefined)) {
    throw new UsageError(
      "Give an id with --allow, --deny or --text; or neither, to see what waits.",
    );
  }
  const { openClient } = await import("./connect.ts");
  const client = await openClient(options);
  if (id === undefined) return await listWaiting(client, options);

  const kind = text === undefined ? "permission" : "question";
  const request = await findRequest(client, kind, id, options.thread);
  const { type, payload, fields } = resolutionOf(
    id,
    text === undefined ? { allow: !deny, reason } : { answer: text },
    (await client.connection.signer()).keyId,
    request ?? { thread_id: options.thread },
  );
  const { envelope: _, ...receipt } = await client.publish(type, payload, fields);
  report(options, receipt, `${id} is ${payload.resolution}, at offset ${receipt.offset}`);
}

/** The request with this id, unless the key may answer in a thread but not read it. */
async function findRequest(
  client: Client,
  kind: Kind,
  id: string,
  thread?: string,
): Promise<Envelope | undefined> {
  const found: Envelope[] = [];
  try {
    for await (const envelope of history(client, `${kind}.requested`, thread)) {
      if (envelope.payload.interaction_id === id) found.push(envelope);
    }
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "capability_missing") throw error;
    if (thread) return undefined;
    throw new UsageError("This key cannot read, so it needs to be told the request's --thread.");
  }
  if (found.length === 0) {
    throw new Refusal("not_found", `No ${kind} request in ${client.workspace} has the id ${id}.`);
  }
  if (found.some(({ thread_id }) => thread_id !== found[0].thread_id)) {
    throw new UsageError("Requests in several threads have that id; choose one with --thread.");
  }
  return found[0];
}

async function listWaiting(client: Client, options: AnswerOptions): Promise<void> {
  const { thread } = options;
  const waiting: Envelope[] = [];
  for (let before = Number.MAX_SAFE_INTEGER;;) {
    const page = await listPending(client.connection, client.workspace, { before });
    if (page.length === 0) break;
    const envelopes = page.map(({ envelope }) => envelope).reverse();
    waiting.unshift(...envelopes.filter(({ thread_id }) => !thread || thread_id === thread));
    before = page.at(-1)!.offset;
  }
  const lines = waiting.map(({ thread_id, payload: { interaction_id, agent_id, ...asked } }) =>
    `${interaction_id}  ${thread_id}  ${agent_id}  ${JSON.stringify(asked)}`
  );
  report(options, { waiting }, lines.length > 0 ? lines : "Nothing is waiting.");
}

async function* history(client: Client, type: string, thread = "*"): AsyncGenerator<Envelope> {
  const prefix = workspacePrefix(await client.connection.tenant(), client.workspace);
  const subject = `${prefix}.thread.${thread}.event.${type}`;
  for await (const { envelope } of client.read({ subject })) yield envelope;
}
