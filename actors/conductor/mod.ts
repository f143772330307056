/** The conductor: one for each tenant. It knows who each key is, and what that key may say. */
import { LRUCache } from "lru-cache";
import type { Refusal } from "../../protocol/errors.ts";
import { requireCurrent } from "../../protocol/keys/authority.ts";
import type { Caller } from "../../protocol/log/record.ts";
import type { Head } from "../../store/head.ts";
import type { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import type { Reply } from "../core/actor.ts";
import { asVerdict, Draft, type Receipt } from "../journal/draft.ts";
import { type Entry, unknownKey } from "../verifier/entry.ts";
import { findHolder, type Holder } from "./directory.ts";
import { admitDelegation, admitGivenRoot, admitNodeKey, admitRoot } from "./enrolment.ts";
import { admitEnvelopes } from "./envelopes.ts";
import { admitEpoch } from "./epoch.ts";
import { admitRevocation } from "./revocation.ts";

export type ConductorMessage =
  /** Says what a caller may do, as of a head of the log and a time. */
  | { type: "resolve"; view: View; head: Head; caller: Caller; now: number; reply: Reply<Holder> }
  /** Judges envelopes, each of which stands or falls alone, and adds them to the draft. */
  | { type: "envelopes"; draft: Draft; entries: Envelopes; reply: Reply<(Receipt | Refusal)[]> }
  /** Judges a record about keys, and adds it to the draft. */
  | { type: "admit"; draft: Draft; entry: Admissible; reply: Reply<Receipt> };

type Envelopes = readonly Entry<"envelope">[];
type Admissible = Entry<
  "given_root" | "root" | "node_key" | "delegation" | "revocation" | "epoch"
>;

/** Resolves a record's signer. It is called late: a repeat is answered whatever became of its key. */
export type Signer = () => Promise<Holder>;

export class Conductor {
  readonly #broker: Broker;
  /** Chains as they resolved while `keys_offset` had the value beside them. */
  readonly #holders = new LRUCache<string, Holder>({ maxSize: 10_000, sizeCalculation: () => 1 });
  #keysOffset = 0;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  async receive(message: ConductorMessage): Promise<void> {
    switch (message.type) {
      case "resolve": {
        const { view, head, caller, now } = message;
        if (head.offset === 0) throw unknownKey();
        return message.reply.resolve(await this.#resolve(view, head, caller, now));
      }
      case "envelopes":
        return message.reply.resolve(await this.#admitEnvelopes(message.draft, message.entries));
      case "admit":
        return message.reply.resolve(await this.#admit(message.draft, message.entry));
    }
  }

  /** No envelope changes anyone's authority, so each signer is resolved once. */
  async #admitEnvelopes(draft: Draft, entries: Envelopes): Promise<(Receipt | Refusal)[]> {
    const { head, now } = draft;
    const resolved = new Map<string, Holder | Refusal>();
    const holders = [];
    for (const { value } of entries) {
      const name = nameOf(value, value.trustDomain);
      let holder = resolved.get(name);
      if (!holder) {
        holder = await this.#resolve(draft, head, value, now, value.trustDomain).catch(asVerdict);
        resolved.set(name, holder);
      }
      holders.push(holder);
    }
    const { registry } = await this.#broker.registries.at(draft, head);
    return await admitEnvelopes(draft, entries, holders, registry);
  }

  async #admit(draft: Draft, entry: Admissible): Promise<Receipt> {
    const { head, now } = draft;
    if (entry.kind === "given_root") return await admitGivenRoot(draft, entry, this.#broker.trust);
    if (entry.kind === "node_key") return await admitNodeKey(draft, entry);

    const caller = { keyId: entry.value.signer_key_id, chain: entry.value.delegation_chain };
    const trustDomain = entry.kind === "delegation" ? entry.value.trust_domain : undefined;
    const signer = () => this.#resolve(draft, head, caller, now, trustDomain);
    switch (entry.kind) {
      case "root":
        return await admitRoot(draft, entry, signer);
      case "delegation":
        return await admitDelegation(draft, entry, signer);
      case "revocation":
        return await admitRevocation(draft, entry, signer);
      case "epoch":
        return await admitEpoch(draft, entry, signer);
    }
  }

  async #resolve(view: View, head: Head, caller: Caller, now: number, trustDomain = "tenant") {
    const committed = !(view instanceof Draft) || head.keys_offset <= view.base;
    if (committed && head.keys_offset > this.#keysOffset) {
      this.#holders.clear();
      this.#keysOffset = head.keys_offset;
    }
    const holders = committed && head.keys_offset === this.#keysOffset ? this.#holders : undefined;
    const name = nameOf(caller, trustDomain);
    let holder = holders?.get(name);
    if (!holder) {
      const { registries, trust: { operatorKeyId } } = this.#broker;
      const rules = (await registries.at(view, head)).registry.events;
      holder = await findHolder({ view, rules, operatorKeyId }, caller, trustDomain);
      holders?.set(name, holder);
    }
    requireCurrent(holder.authority, now);
    return holder;
  }
}

function nameOf({ keyId, chain }: Caller, trustDomain: string): string {
  return `${keyId} ${trustDomain} ${chain.join()}`;
}
