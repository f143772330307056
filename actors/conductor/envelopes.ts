/** The conductor's verdict on envelopes. All that it rests on is loaded first, for many at once. */
import type { EventSpec } from "../../protocol/envelope/catalog.ts";
import type { Registry } from "../../protocol/envelope/registry.ts";
import { formatTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import { requireMaySign } from "../../protocol/keys/authority.ts";
import { LIMITS } from "../../protocol/limits.ts";
import {
  conductors,
  envelopes,
  type InteractionRow,
  interactions,
  messages,
  signers,
} from "../../store/tables.ts";
import { asVerdict, type Draft, type Receipt } from "../journal/draft.ts";
import { placeOfSubject } from "../reader/filter.ts";
import { tooOld } from "../retention/release.ts";
import type { Entry, EnvelopeFacts } from "../verifier/entry.ts";
import { sequenceGap } from "./audit_notes.ts";
import { chargeLoaded, type Holder, wantUsage } from "./directory.ts";

/** The offset in the receipt of a `core` envelope, which takes no place in the log. */
export const UNSTORED = 0;

const decoder = new TextDecoder();

/**
 * Judges each envelope in turn, and adds those that pass to the draft.
 *
 * @param holders Each one's signer, or why it has no say.
 */
export async function admitEnvelopes(
  draft: Draft,
  entries: readonly Entry<"envelope">[],
  holders: readonly (Holder | Refusal)[],
  registry: Registry,
): Promise<(Receipt | Refusal)[]> {
  for (const holder of new Set(holders)) if (!(holder instanceof Refusal)) wantUsage(draft, holder);
  for (const { value } of entries) wantRows(draft, value);
  await draft.load();
  for (const { value, body } of entries) {
    const rows = draft.rows(envelopes, value.workspace);
    const earlier = rows.loaded(value.eventId);
    if (earlier?.size === body.length) earlier.body ??= await rows.bodyOf(earlier);
  }
  return entries.map((entry, index) => {
    try {
      return admit(draft, entry, holders[index], registry);
    } catch (error) {
      return asVerdict(error);
    }
  });
}

/** Names the rows by which an envelope is judged. */
export function wantRows(draft: Draft, facts: EnvelopeFacts): void {
  const { workspace, conductor, interaction } = facts;
  draft.rows(envelopes, workspace).want(facts.eventId);
  draft.rows(signers).want(facts.keyId);
  if (conductor !== undefined) draft.rows(conductors, workspace).want(conductor);
  if (interaction) draft.rows(interactions, workspace).want(interaction.key);
}

function admit(
  draft: Draft,
  entry: Entry<"envelope">,
  holder: Holder | Refusal,
  registry: Registry,
): Receipt {
  const facts = entry.value;
  const earlier = draft.rows(envelopes, facts.workspace).loaded(facts.eventId);
  // A repeat is answered whatever became of its key.
  if (earlier?.size === entry.body.length && sameContent(earlier.body!, entry.body)) {
    return { offset: earlier.offset, duplicate: true };
  }

  if (holder instanceof Refusal) throw holder;
  const spec = registry.event(facts.type);
  requireMaySign(holder.authority, spec, facts.trustDomain, facts);
  if (earlier) {
    throw new Refusal("event_conflict", "Another envelope has this event_id; choose a new one.");
  }
  requireTimely(facts, draft.now);
  if (draft.head.released > 0 && facts.occurredAt < draft.head.released_before) throw tooOld();
  const newEpoch = facts.conductor !== undefined && isNewEpoch(draft, facts);
  if (spec.durability === "core") return { offset: UNSTORED, duplicate: false };
  const interaction = facts.interaction && nextInteraction(draft, facts);
  chargeLoaded(draft, holder, entry.body.length);

  const receipt = draft.append(entry);
  storeEnvelope(draft, entry, spec);
  if (interaction) draft.rows(interactions, facts.workspace).put(interaction);
  if (newEpoch) {
    const row = { conductor_id: facts.conductor!, epoch: facts.conductorEpoch! };
    draft.rows(conductors, facts.workspace).put(row);
  }
  countSequence(draft, facts);
  return receipt;
}

/** Some signers randomise their signatures, so one envelope can have several. */
function sameContent(earlier: string | Uint8Array, body: Uint8Array): boolean {
  const [a, b] = [earlier, body].map((one) => typeof one === "string" ? one : decoder.decode(one));
  const unsigned = (text: string) => JSON.stringify({ ...JSON.parse(text), signature: null });
  return a === b || unsigned(a) === unsigned(b);
}

function requireTimely({ occurredAt, expiresAt = Infinity }: EnvelopeFacts, now: number): void {
  if (occurredAt > now + LIMITS.clockSkewMs) {
    throw new Refusal(
      "clock_skew",
      `occurred_at is over 5 minutes ahead of the broker's ${formatTime(now)}; check the clock.`,
    );
  }
  if (expiresAt <= now) {
    throw new Refusal("envelope_expired", `expires_at has passed: it is ${formatTime(now)}.`);
  }
}

function isNewEpoch(draft: Draft, facts: EnvelopeFacts): boolean {
  const highest = draft.rows(conductors, facts.workspace).loaded(facts.conductor!)?.epoch ??
    -1;
  if (facts.conductorEpoch! >= highest) return facts.conductorEpoch! > highest;
  throw new Refusal(
    "stale_epoch",
    `conductor_epoch must be at least ${highest}: another instance has taken this conductor over.`,
  );
}

/** The interaction's row after this envelope, if that changes it. The first of each step stands. */
function nextInteraction(draft: Draft, facts: EnvelopeFacts): InteractionRow | undefined {
  const { key, step } = facts.interaction!;
  const offset = draft.head.offset + 1;
  const asked = draft.rows(interactions, facts.workspace).loaded(key);
  if (step === "requested") {
    const expires_at = facts.expiresAt ?? null;
    return asked ? undefined : { interaction: key, offset, expires_at, resolved_offset: null };
  }
  if (!asked) return undefined;
  if (asked.resolved_offset) {
    throw new Refusal(
      "already_resolved",
      `This interaction_id was resolved at offset ${asked.resolved_offset}, and that stands.`,
    );
  }
  if (step === "resolved" && draft.now >= (asked.expires_at ?? Infinity)) {
    throw new Refusal(
      "already_resolved",
      "The request has expired; its resolution can only be `expired`.",
    );
  }
  return { ...asked, resolved_offset: offset };
}

function storeEnvelope(
  draft: Draft,
  entry: Entry<"envelope">,
  { stream }: EventSpec,
) {
  const { workspace, eventId, subject, agents, expiresAt = Number.MAX_SAFE_INTEGER } = entry.value;
  const place = placeOfSubject(workspace, subject);
  const queued = stream?.retention === "workqueue";
  const row = {
    event_id: eventId,
    offset: draft.head.offset,
    family: place[1] ?? "",
    lane: place[2] ?? "",
    subject,
    agents: agents.length > 0 ? agents : null,
    accepted_at: draft.now,
    queued_until: queued ? Math.min(expiresAt, draft.now + Math.ceil(stream.maxAgeMs)) : null,
    size: entry.body.length,
    body: entry.body,
  };
  draft.rows(envelopes, workspace).put(row);
  draft.rows(messages, workspace).assume(row);
  draft.touchPlace(place);
}

function countSequence(draft: Draft, facts: EnvelopeFacts): void {
  const { keyId, sequence } = facts;
  const highest = draft.rows(signers).loaded(keyId)?.sequence;
  if (highest !== undefined && sequence <= highest) return;
  if (highest !== undefined && sequence > highest + 1) {
    draft.notes.push(sequenceGap(facts, highest));
  }
  draft.rows(signers).put({ key_id: keyId, sequence });
}
