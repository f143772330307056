import { v7 as uuid } from "uuid";
import { PROTOCOL_VERSION } from "../../protocol/envelope/generated/tables.ts";
import { formatTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import { existingTenants } from "../../store/head.ts";
import { blocks, messages, signers } from "../../store/tables.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { appendEnvelopes } from "../journal/intake.ts";
import type { Note } from "./audit_notes.ts";

/** Where the trail goes when it concerns no workspace that exists. */
export const AUDIT_WORKSPACE = "system";

/** Notes gather for this long, so that a burst becomes a count. */
const GATHER_MS = 500;

/** For each tenant, members and strangers may each cause this many events, then one a minute. */
const BURST = 100;
const REFILL_MS = 60_000;

/** Past this many different notes from one source, a new one is counted under its reason alone. */
const MAX_WAITING = 64;

/** Past this many tenants, strangers' notes wait for the made-up names among them to be dropped. */
const MAX_TENANTS = 10_000;

/** The notes of one source that are waiting, and how many events that source may still cause. */
class Ledger {
  readonly waiting = new Map<string, { note: Note; count: number }>();
  #allowance = BURST;
  #refilledAt = 0;

  add(note: Note, count: number): void {
    const kind = `${note.type} ${note.reason}`;
    const exact = `${kind} ${note.workspace} ${note.about}`;
    const room = note.source === "change" || this.waiting.size < MAX_WAITING;
    const name = room || this.waiting.has(exact) ? exact : kind;
    this.waiting.getOrInsert(name, { note, count: 0 }).count += count;
  }

  /** The oldest notes, as many as may be written now. */
  take(now: number): { note: Note; count: number }[] {
    const earned = Math.max(0, now - this.#refilledAt) / REFILL_MS;
    this.#allowance = Math.min(BURST, this.#allowance + earned);
    this.#refilledAt = now;
    const taken = [];
    for (const [name, item] of this.waiting) {
      if (item.note.source !== "change" && this.#allowance < 1) break;
      if (item.note.source !== "change") this.#allowance--;
      taken.push(item);
      this.waiting.delete(name);
    }
    return taken;
  }
}

/** Writes the conductors' notes into their logs, as envelopes that the node key signs. */
export class Auditor {
  readonly #broker: Broker;
  readonly #tenants = new Map<string, Map<Note["source"], Ledger>>();
  readonly #due = new Set<string>();
  #timer?: ReturnType<typeof setTimeout>;
  #writing: Promise<void> = Promise.resolve();

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  note(tenant: string, notes: readonly Note[], count = 1): void {
    for (const note of notes) {
      const crowded = this.#due.size >= MAX_TENANTS && !this.#tenants.has(tenant);
      if (crowded && note.source === "stranger") continue;
      const ledgers = this.#tenants.getOrInsertComputed(tenant, () => new Map());
      ledgers.getOrInsertComputed(note.source, () => new Ledger()).add(note, count);
      this.#schedule(tenant);
    }
  }

  /** Writes what is waiting and allowed. It never rejects. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#writing = this.#writing.then(() => this.#writeDue()).catch((error) =>
      this.#broker.log.error("The audit trail could not be written", { error })
    );
  }

  #schedule(tenant: string): void {
    this.#due.add(tenant);
    if (!this.#broker.stopping.aborted) this.#timer ??= setTimeout(() => this.flush(), GATHER_MS);
  }

  async #writeDue(): Promise<void> {
    const due = [...this.#due];
    const existing = await existingTenants(this.#broker.database, due);
    await Promise.all(due.map(async (tenant) => {
      this.#due.delete(tenant);
      if (existing.has(tenant) && this.#broker.leads(tenant)) await this.#write(tenant);
      else this.#tenants.delete(tenant);
    }));
  }

  async #write(tenant: string): Promise<void> {
    const { database, node, clock, registries } = this.#broker;
    const ledgers = [...this.#tenants.get(tenant)!.values()];
    const items = ledgers.flatMap((ledger) => ledger.take(clock()))
      .filter(({ note }) => registries.own.registry.has(note.type));
    if (ledgers.some(({ waiting }) => waiting.size > 0)) this.#schedule(tenant);
    if (items.length === 0) return;

    try {
      const view = new View(database, tenant);
      let sequence = (await view.rows(signers).get(node.keyId))?.sequence ?? 0;
      const bodies = [];
      for (const { note, count } of items) {
        const id = uuid();
        const envelope = node.sign({
          protocol_version: PROTOCOL_VERSION,
          event_id: id,
          event_type: note.type,
          trust_domain: "tenant",
          tenant_id: tenant,
          workspace_id: await exists(view, note.workspace) ? note.workspace : AUDIT_WORKSPACE,
          occurred_at: formatTime(clock()),
          sequence: ++sequence,
          correlation_id: id,
          payload: { reason: note.reason, ...note.payload(count) },
          delegation_chain: [],
        });
        bodies.push(new TextEncoder().encode(JSON.stringify(envelope)));
      }
      const results = await appendEnvelopes(this.#broker, bodies);
      const refusal = results.find(({ verdict }) => verdict instanceof Refusal)?.verdict;
      if (refusal) throw refusal;
    } catch (error) {
      if (!(error instanceof Refusal && error.retryable)) throw error;
      for (const { note, count } of items) this.note(tenant, [note], count);
    }
  }
}

/** A workspace exists once it holds an envelope or a block. */
async function exists(view: View, workspace: string | undefined): Promise<boolean> {
  if (workspace === undefined) return false;
  return (await view.rows(messages, workspace).select("LIMIT 1", [])).length > 0 ||
    (await view.rows(blocks, workspace).select("LIMIT 1", [])).length > 0;
}
