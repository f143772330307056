import type { Signer } from "../protocol/keys/signer.ts";

/**
 * A link that signs in to a broker's console. Browsers send no fragment to any server. The root's
 * public key is there so that the page need not ask the broker whom to trust.
 */
export function consoleLink(
  url: string,
  token: string,
  signer: Signer,
  workspace?: string,
): string {
  const fields = Object.entries({ workspace, root: signer.rootPublicKey, token })
    .filter((field): field is [string, string] => field[1] !== undefined);
  return `${url.replace(/\/+$/, "")}/console#${new URLSearchParams(fields)}`;
}
