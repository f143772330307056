import { Refusal } from "../../protocol/errors.ts";
import { type Authority, isTenantRoot } from "../../protocol/keys/authority.ts";
import { epochOf } from "../../store/head.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";
import type { Signer } from "./mod.ts";

/** Starts the next epoch, right after the batch that the statement names. */
export async function admitEpoch(
  draft: Draft,
  entry: Entry<"epoch">,
  signer: Signer,
): Promise<Receipt> {
  const { epoch, offset, events_hash } = entry.value;
  const { head, sealed } = draft;
  if (await draft.holds(offset + 1, entry.body)) return { offset: offset + 1, duplicate: true };
  requireMayPromote((await signer()).authority);
  const here = offset === sealed && offset === head.offset && events_hash === head.hash;
  if (epoch !== epochOf(head) + 1 || !here) {
    const place = `epoch ${epochOf(head)} at offset ${sealed}`;
    throw new Refusal(
      "stale_epoch",
      `The log is in ${place}; sign the next epoch for that point.`,
      {
        offset: sealed,
      },
    );
  }
  head.forks = [...head.forks, offset];
  return draft.store(entry);
}

/** @throws {Refusal} `capability_missing` unless the key may name a leader. */
export function requireMayPromote(authority: Authority): void {
  if (isTenantRoot(authority) || authority.role === "operator") return;
  throw new Refusal("capability_missing", "Only a `tenant` root or the operator names a leader.");
}
