/** Runs the demo as a process: a broker in a temporary folder, until it is told to stop. */
import { once } from "node:events";
import { join } from "node:path";
import { Service } from "../../http/service.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Signer } from "../../protocol/keys/signer.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { openStore } from "../../store/open.ts";
import { consoleLink } from "../console_link.ts";
import { writeCredential } from "../credential_file.ts";
import { interruption } from "../interrupt.ts";
import { print } from "../output.ts";
import { WORKSPACE } from "./cast.ts";
import { simulate } from "./simulation.ts";

const TENANT = "demo";

export async function runDemo(port: number): Promise<void> {
  using interrupt = interruption();
  const stopRequested = once(interrupt.signal, "abort");
  await using stack = new AsyncDisposableStack();
  const data = await Deno.makeTempDir({ prefix: "countersign-demo-" });
  stack.defer(() => Deno.remove(data, { recursive: true }));

  const keyFile = join(data, "root.jwk");
  const root = await writeCredential(keyFile, () => generateCredential(TENANT));
  const roots = [{ tenant: TENANT, publicKey: root.x }];
  const service = stack.use(await Service.open(await openStore({ data }), { roots, verifiers: 1 }));
  const url = service.listen({ port });
  const { topic, failure } = stack.use(await simulate(url, root));

  const signer = await Signer.from(root);
  // A minute short of the limit, which a token must not pass by any clock.
  const token = await signer.token({ ttlMs: LIMITS.tokenLifetimeMs - 60_000 });
  const curl = `  curl -sS -H "Authorization: Bearer ${token}"`;
  const tenant = `${url}/v1/tenants/${TENANT}`;
  const workspace = `${tenant}/workspaces/${WORKSPACE}`;
  print([
    `A throwaway broker is listening on ${url}, with SIMULATED agents and devices.`,
    "They follow a script; the keys, signatures and log are real.",
    "",
    "Read the latest events:",
    `${curl} "${workspace}/events?last=3"`,
    "",
    "Sync the encrypted topic:",
    `${curl} -d "{}" "${workspace}/topics/${topic}/sync"`,
    "",
    "Fetch the log's batches:",
    `${curl} "${tenant}/batches?after=0"`,
    "",
    "Open the console:",
    `  ${consoleLink(url, token, signer, WORKSPACE)}`,
    "",
    "An agent there is waiting for your approval. To answer it, load this credential:",
    `  ${keyFile}`,
    "",
    "Ctrl-C stops the demo and deletes its data.",
  ]);
  await Promise.race([stopRequested, failure]);
}
