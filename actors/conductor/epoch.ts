import { Refusal } from "../../protocol/errors.ts";
import { isTenantRoot } from "../../protocol/keys/authority.ts";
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
  const { authority } = await signer();
  if (!isTenantRoot(authority) && authority.role !== "operator") {
    throw new Refusal("capability_missing", "Only a `tenant` root or the operator names a leader.");
  }
  const { epoch, offset, events_hash } = entry.value;
  const { head, sealed } = draft;
  if (epoch !== epochOf(head) + 1 || offset !== sealed || events_hash !== head.hash) {
    throw new Refusal(
      "stale_epoch",
      `The log is in epoch ${
        epochOf(head)
      } at offset ${sealed}; sign the next epoch for that point.`,
      { offset: sealed },
    );
  }
  head.forks = [...head.forks, offset];
  return draft.store(entry);
}
