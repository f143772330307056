import { join } from "node:path";
import { Connection, type ConnectionOptions } from "../client/connection.ts";
import type { Credential } from "../protocol/keys/credential.ts";
import { readCredential } from "./credential_file.ts";
import { type ClientOptions, UsageError } from "./options.ts";

/** Long enough to ride out a busy moment, and short enough that a wrong URL is soon known. */
const GIVE_UP_MS = 2000;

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
export async function connectionOptions(options: ClientOptions): Promise<ConnectionOptions> {
  return { url: options.url, credential: await findCredential(options), giveUpMs: GIVE_UP_MS };
}

/** The connection that a command's options describe. */
export async function connect(options: ClientOptions): Promise<Connection> {
  return new Connection(await connectionOptions(options));
}
