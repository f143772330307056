import { Refusal } from "../protocol/errors.ts";
import { type Credential, parseCredential } from "../protocol/keys/credential.ts";

/** Reads a credential file. Errors name the file. */
export async function readCredential(path: string): Promise<Credential> {
  try {
    return parseCredential(await Deno.readTextFile(path));
  } catch (cause) {
    if (cause instanceof Refusal) throw new Error(`${path}: ${cause.message}`, { cause });
    if (cause instanceof Deno.errors.NotFound) {
      throw new Error(`There is no credential file at ${path}.`, { cause });
    }
    throw cause;
  }
}

/**
 * Saves what `make` returns in a new file that only its owner can read. The file is claimed first,
 * so no key is enrolled that could not then be saved.
 */
export async function writeCredential<T extends object>(
  path: string,
  make: () => T | Promise<T>,
): Promise<T> {
  using file = await Deno.open(path, { write: true, createNew: true, mode: 0o600 }).catch(
    (error) => {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
      throw new Error(`${path} exists, and a key is never overwritten; choose another name.`);
    },
  );
  let credential: T;
  try {
    credential = await make();
  } catch (error) {
    await Deno.remove(path);
    throw error;
  }
  await Deno.writeTextFile(path, `${JSON.stringify(credential, null, 2)}\n`);
  await file.sync();
  return credential;
}
