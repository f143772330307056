/** How the audit trail reads. */
import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { counted, sentence, shortId } from "../format.ts";
import { oneLine } from "../parts/text.tsx";
import type { Telling } from "./telling.tsx";

/** Whether an audit event stands for something that was turned away. */
export function isRefusal({ envelope: { event_type, payload } }: EnvelopeItem): boolean {
  return event_type === "audit.signature" || event_type === "audit.schema" ||
    Object(payload.detail).code !== undefined;
}

export function tellAudit(item: EnvelopeItem): Telling {
  const { payload, event_type } = item.envelope;
  // Some types give their detail as a sentence, and others as an object.
  const more: Record<string, unknown> = typeof payload.detail === "string"
    ? { detail: payload.detail }
    : { ...payload.detail as object };
  const key = payload.subject_key_id ?? payload.signer_key_id ?? more.signer_key_id;
  const whose = more.delegation_id ?? (key && `key ${shortId(oneLine(key))}`);
  const times = Number(payload.occurrences ?? more.occurrences);
  const incident = event_type === "audit.incident";
  const said = more.detail ?? more.reason ?? (incident ? payload.detail : undefined);
  const look: Telling = isRefusal(item)
    ? { icon: "refusals", tone: "bad", who: "Refused" }
    : { icon: incident ? "warning" : "keys", tone: incident ? "warn" : "plain", who: "Audit" };
  return {
    ...look,
    did: (
      <>
        {sentence(oneLine(more.code ?? payload.reason))} {!!whose && <code>{oneLine(whose)}</code>}
        {times > 1 && ` ${counted(times, "time")}`}
      </>
    ),
    body: said !== undefined && <p class="remark">{oneLine(said, 400)}</p>,
  };
}
