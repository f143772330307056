/** Countersign as users run it: `main.ts serve`, with its defaults. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Signer } from "../../protocol/keys/signer.ts";
import { DATABASE_FILE } from "../../store/sqlite/mod.ts";
import { WORKSPACE } from "./envelopes.ts";
import { AGENTS, type Key, ROOT, TENANT } from "./keys.ts";
import { type Server, startServer, tempFolder } from "./process.ts";
import { request, sendAll } from "./wire.ts";

/** The most memory that any broker has held since this was last reset, in MB. */
export const memory = { peak: 0 };

const token = await (await Signer.from(ROOT.credential)).token({ ttlMs: 12 * 3600_000 });

export function rootFlags(...roots: Key[]): string[] {
  return roots.flatMap(({ credential }) => ["--root", `${credential.tenant_id}=${credential.x}`]);
}

/** Starts a broker. In a new store, the agents are enrolled first. */
export async function startBroker(
  { data, flags = [] }: { data?: string; flags?: string[] } = {},
): Promise<Server & { data: string }> {
  await using stack = new AsyncDisposableStack();
  const folder = data ?? stack.use(tempFolder()).path;
  const empty = !existsSync(join(folder, DATABASE_FILE));
  const args = [
    "serve",
    "--port=0",
    "--log-level=warn",
    "--data",
    folder,
    ...rootFlags(ROOT),
    ...flags,
  ];
  const server = stack.use(await startServer("main.ts", args));
  stack.defer(() => void (memory.peak = Math.max(memory.peak, server.peak())));
  if (empty) await enrol(server.url);
  const owned = stack.move();
  return { ...server, data: folder, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

async function enrol(url: string): Promise<void> {
  const path = `/v1/tenants/${TENANT}/delegations`;
  await sendAll(url, AGENTS.map((agent) => request("POST", path, {}, ROOT.delegate(agent))), 1);
}

/** A request of the root's, for a path within the workspace. */
export function inWorkspace(method: string, path: string, body?: object): Uint8Array {
  return request(
    method,
    `/v1/tenants/${TENANT}/workspaces/${WORKSPACE}/${path}`,
    { authorization: `Bearer ${token}`, accept: "application/octet-stream" },
    body instanceof Uint8Array ? body : JSON.stringify(body),
  );
}
