import {
  type Client,
  connect,
  type Credential,
  type Envelope,
  type Fields,
  generateCredential,
  hasType,
  Refusal,
  workspacePrefix,
} from "../../client/mod.ts";

const AGENT_RIGHTS = ["thread.write", "interaction.request", "event.read"];

/**
 * A day in the life of two agents, told on a broker that trusts `root`.
 * The agents, the approver and the build are scripted; keys, broker and processes are real.
 */
export async function tell(url: string, root: Credential, say: (line: string) => void) {
  await using clients = new AsyncDisposableStack();
  const join = async (credential: Credential, defaults?: Fields) =>
    clients.use(await connect({ url, credential, workspace: "ops", defaults }));
  const ops = workspacePrefix(root.tenant_id, "ops");

  say("1. The operator delegates to a conductor, and the conductor to two agents.");
  const operator = await join(root);
  const conductorKey = await operator.delegate({
    capabilities: [...AGENT_RIGHTS, "key.delegate", "event.consume", "command.execute"],
    workspaces: ["ops"],
    conductors: ["builder"],
  });
  const conductor = await join(conductorKey);
  async function hire(name: string): Promise<Client> {
    const limits = { agents: [name], subjects: [`${ops}.thread.${name}.>`] };
    const key = await conductor.delegate({ capabilities: AGENT_RIGHTS, ...limits });
    say(`   ${name} may use only the thread "${name}".`);
    return join(key, { thread_id: name, source_agent_id: name });
  }
  const deployer = await hire("deployer");
  const researcher = await hire("researcher");

  say("2. The deployer asks before it runs a tool, and a saas-attested key approves.");
  const saasKey = generateCredential(root.tenant_id, "saas-attested");
  await operator.addRoot({ publicKey: saasKey.x, trustDomain: "saas-attested" });
  await askAndApprove(deployer, await join(saasKey), conductor, say);

  say("3. A command outlives its worker.");
  await conductor.consumer("builds")
    .define({ subject: `${ops}.conductor.builder.command.>`, ackWaitMs: 1000 });
  await killWorkerMidCommand(operator, { url, credential: conductorKey }, say);

  say("4. The researcher's key is revoked while it reads its thread.");
  await revokeMidStream(researcher, conductor, say);

  say("5. The trail, checked back to the operator's root key:");
  await showTrail(operator, say);
}

async function askAndApprove(agent: Client, saas: Client, watcher: Client, say: Say) {
  const asked = agent.askPermission(
    { tool_name: "shell", arguments: "./deploy production", risk: "high" },
    { verify: true },
  );
  const { payload, thread_id } = await next(watcher, "permission.requested");
  await saas.publish(
    "permission.resolved",
    {
      interaction_id: payload.interaction_id,
      resolution: "allowed",
      actor: { kind: "signing_key", key_id: (await saas.connection.signer()).keyId },
    },
    { thread_id },
  );

  const verdict = await asked;
  say(`   "${payload.arguments}" is ${verdict.resolution} (${verdict.envelope?.trust_domain}).`);
  if (!verdict.allowed) return;
  await agent.publish("tool.call", { call_id: "deploy", agent_id: "deployer", tool_name: "shell" });
  await agent.publish("tool.result", { call_id: "deploy", outcome: "succeeded" });
}

async function killWorkerMidCommand(operator: Client, access: object, say: Say) {
  const finished = operator.command({ conductor: "builder", command: "build" });
  await using first = await startWorker({ ...access, epoch: 1, buildMs: 60_000 });
  await next(operator, "command.result");
  first.kill("SIGKILL");
  say(`   The first worker accepted the command and died of ${(await first.status).signal}.`);

  await using second = await startWorker({ ...access, epoch: 2, buildMs: 0 });
  const { status, result } = await finished;
  await second.status;
  say(`   The second worker ${status} it on delivery ${result?.delivery}.`);
}

async function startWorker(settings: object): Promise<Deno.ChildProcess> {
  const args = ["run", "--allow-net", import.meta.resolve("./worker.ts")];
  const cwd = import.meta.dirname;
  const worker = new Deno.Command(Deno.execPath(), { args, cwd, stdin: "piped" }).spawn();
  await Response.json(settings).body!.pipeTo(worker.stdin);
  return worker;
}

async function revokeMidStream(agent: Client, issuer: Client, say: Say) {
  const { chain } = await agent.connection.signer();
  const speak = (text: string) => agent.publish("chat.message", { role: "agent", text });
  const report = (what: string) => (error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    say(`   ${what}: ${error.code}.`);
  };
  await speak("Reading the changelog.");
  const stream = agent.follow();
  await stream.next();
  await issuer.revoke({ delegationId: chain[0], reason: "The key has leaked" });
  await stream.next().catch(report("Its stream ends"));
  await speak("Still here?").catch(report("Its next message is refused"));
}

async function showTrail(operator: Client, say: Say) {
  // The broker gathers audit events for a moment, and the refusal is the last of them.
  await next(operator, "audit.signature");
  const read = (workspace: string) => Array.fromAsync(operator.read({ workspace, verify: true }));
  const trail = [...await read("system"), ...await read("ops")].sort((a, b) => a.offset - b.offset);
  for (const { offset, envelope: { event_type, signer_key_id, payload } } of trail) {
    const gist = payload.reason ?? payload.resolution ?? payload.status ?? "";
    const columns = [String(offset).padStart(5), signer_key_id.slice(0, 8), event_type, gist];
    say(columns.join("  ").trimEnd());
  }
}

/** The workspace's first envelope of a type, whenever it comes. */
async function next<Type extends string>(client: Client, type: Type): Promise<Envelope<Type>> {
  for await (const { envelope } of client.follow({ signal: AbortSignal.timeout(30_000) })) {
    if (hasType(envelope, type)) return envelope;
  }
  throw new Error(`No ${type} came within 30 s.`);
}

type Say = (line: string) => void;
