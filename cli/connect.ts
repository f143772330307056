import { join } from "node:path";
import type { Client } from "../client/client.ts";
import { Connection, type ConnectionOptions } from "../client/connection.ts";
import type { Credential } from "../protocol/keys/credential.ts";
import { readCredential } from "./credential_file.ts";
import { type ClientOptions, UsageError, type WorkspaceOptions } from "./options.ts";

/** Long enough to ride out a busy moment, and short enough that a wrong URL is soon known. */
const GIVE_UP_MS = 2000;
const TIMEOUT_MS = 15_000;

/** The credential that `--key` names, or else the root's in the data folder. */
export async function findCredential({ key, data }: ClientOptions): Promise<Credential> {
  if (key) return await readCredential(key);
  const path = join(data, "root.jwk");
  try {
    return await readCredential(path);
  } catch (error) {
    if (!((error as Error).cause instanceof Deno.errors.NotFound)) throw error;
    throw new UsageError(
      `No --key was given, and there is no ${path}. Pass --key FILE, or start a broker here first.`,
    );
  }
}

/** What a command's options mean to a client. */
export async function connectionOptions(
  options: ClientOptions,
  credential?: Credential,
): Promise<ConnectionOptions> {
  credential ??= await findCredential(options);
  return { url: options.url, credential, giveUpMs: GIVE_UP_MS, timeoutMs: TIMEOUT_MS };
}

/** The connection that a command's options describe. */
export async function connect(options: ClientOptions): Promise<Connection> {
  return new Connection(await connectionOptions(options));
}

/** A client for the workspace that a command's options name. */
export async function openClient(
  options: WorkspaceOptions,
  credential?: Credential,
): Promise<Client> {
  const { Client } = await import("../client/client.ts");
  return new Client(new Connection(await connectionOptions(options, credential)), options);
}

/** The variable that points a program's own `countersign` commands at the same brokers. */
export function urlVariable(connection: Connection): { COUNTERSIGN_URL: string } {
  return { COUNTERSIGN_URL: connection.urls.map((url) => url.slice(0, -1)).join() };
}
