/** Checks an event in this browser, with the same verifier as the SDK's. */
import { Verifier } from "../../client/events/verifier.ts";
import { isRetryable } from "../../client/exchange.ts";
import { listKeys } from "../../client/keys.ts";
import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { Refusal } from "../../protocol/errors.ts";
import { keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import type { Delegation, KeyDirectory } from "../../protocol/keys/statements.ts";
import type { Tone } from "../parts/page.tsx";
import { INSECURE, type Session } from "../session.ts";

/** What the check came to. */
export interface Proof {
  tone: Tone;
  title: string;
  detail: string;
  /** Absent unless it verified. The signer's own delegation is first. */
  chain?: {
    delegations: (Delegation & { keyId: string; revokedAt?: number | null })[];
    /** The key at the top, and what it is. */
    top: { keyId: string; role: string };
  };
}

export async function prove(
  { connection, root }: Session,
  item: EnvelopeItem,
  workspace: string,
  signal: AbortSignal,
): Promise<Proof> {
  if (!isSecureContext) return { tone: "warn", title: "Not checked", detail: INSECURE };
  try {
    const directory = await listKeys(connection, { keyId: item.envelope.signer_key_id, signal });
    const roots = root ? [root] : directory.roots
      .map((listed) => ({ publicKey: listed.public_key, trustDomain: listed.trust_domain }));
    await (await Verifier.create(connection, { roots }, { signal })).verify(item, workspace);
    return verified(item, directory, root !== undefined);
  } catch (error) {
    if (!(error instanceof Refusal) || isRetryable(error)) throw error;
    return { tone: "bad", title: "Does not verify", detail: (error as Refusal).message };
  }
}

function verified({ envelope }: EnvelopeItem, directory: KeyDirectory, pinned: boolean): Proof {
  const delegations = envelope.delegation_chain.map((id) => {
    const delegation = directory.delegations.find(({ delegation_id }) => delegation_id === id)!;
    const keyId = keyIdOf(parsePublicKey(delegation.public_key));
    return { ...delegation, keyId, revokedAt: directory.usage[id]?.revoked_offset };
  });
  const keyId = (delegations.at(-1) ?? envelope).signer_key_id;
  if (directory.nodes.some(({ key_id }) => key_id === keyId)) {
    const detail = "The signature is good, and the key is one that the broker lists as its own.";
    const chain = { delegations, top: { keyId, role: "The broker's key" } };
    return { tone: "info", title: "Signed by the broker", detail, chain };
  }
  const chain = {
    delegations,
    top: { keyId, role: `Root of the ${envelope.trust_domain} domain` },
  };
  const checked = "Every signature, capability and limit holds, back to";
  return pinned
    ? {
      tone: "good",
      title: "Verified in this browser",
      detail: `${checked} the root key that you signed in under.`,
      chain,
    }
    : {
      tone: "info",
      title: "Verified to the broker's root",
      detail: `${checked} a root that the broker lists. Your sign-in named none to compare.`,
      chain,
    };
}
