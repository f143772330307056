import { jetstreamManager } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { LRUCache } from "lru-cache";
import { messages } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import type { Note } from "../conductor/audit_notes.ts";
import type { NamedRegistry } from "../registries.ts";
import { claim, type Outgoing } from "./backlog.ts";
import type { Complaints } from "./complaints.ts";
import type { BridgeOptions } from "./options.ts";
import { type Failure, HEADER_BYTES, Outlet } from "./outlet.ts";
import { ensureStream, specsOf } from "./streams.ts";

/** What the parts of one bridge share. */
export interface Context {
  broker: Broker;
  options: BridgeOptions;
  complaints: Complaints;
  stopping: AbortSignal;
}

/** Sends one tenant's envelopes to their workspaces' streams, over one connection. */
export class Sender {
  readonly #context: Context;
  readonly #connection: NatsConnection;
  /** By workspace and registry. A failure drops them, so that the streams are looked at again. */
  readonly #outlets = new LRUCache<string, Outlet[]>({ maxSize: 1000, sizeCalculation: () => 1 });

  constructor(context: Context, connection: NatsConnection) {
    this.#context = context;
    this.#connection = connection;
  }

  /** @param rows The next envelopes of one workspace, in order. */
  async send(view: View, named: NamedRegistry, rows: Outgoing[]): Promise<Failure | undefined> {
    const name = `${rows[0].workspace} ${named.digest}`;
    let failure: Failure | undefined;
    try {
      const outlets = this.#outlets.get(name) ?? await this.#open(view, named, rows[0]);
      this.#outlets.set(name, outlets);
      const sendable = rows.filter((row) => this.#isSendable(view.tenant, row, outlets));
      const claimed = await claim(this.#context.broker, view.tenant, sendable);
      const failures = await Promise.all(
        outlets.map((outlet) => outlet.send(view, claimed.filter((row) => outlet.takes(row)))),
      );
      [failure] = failures.filter((one) => !!one).sort((a, b) => a.offset - b.offset);
    } catch (error) {
      failure = { offset: rows[0].offset, error };
    }
    if (failure) this.#outlets.delete(name);
    return failure;
  }

  async #open(view: View, { registry }: NamedRegistry, first: Outgoing): Promise<Outlet[]> {
    const { broker, options, complaints } = this.#context;
    const { workspace, offset } = first;
    const manager = await jetstreamManager(this.#connection, { checkAPI: false });
    const outlets = [];
    for (const spec of specsOf(registry, view.tenant, workspace, options)) {
      const { info, created, differences } = await ensureStream(manager, view.tenant, spec);
      if (differences.length > 0) {
        complaints.warn(
          `The NATS stream ${spec.name} is used as it is: ${differences.join("; ")}.`,
        );
      }
      if (created) {
        const [earlier] = await view.rows(messages, workspace)
          .select(`AND "offset" < ? LIMIT 1`, [offset]);
        if (!earlier) broker.log.info(`Created the NATS stream ${spec.name}.`);
        else {
          broker.log.warn(
            `The NATS stream ${spec.name} was missing, and has been created empty. What the ` +
              `workspace had before offset ${offset} is in the log, and is not sent again.`,
          );
        }
      }
      const outlet = new Outlet(manager, spec, info);
      await outlet.resume(view);
      outlets.push(outlet);
    }
    return outlets;
  }

  /** An envelope from before the bridge, the server's limit or the registry may have no way out. */
  #isSendable(tenant: string, row: Outgoing, outlets: Outlet[]): boolean {
    const limit = this.#connection.info?.max_payload ?? Infinity;
    const cause = row.size + HEADER_BYTES > limit
      ? `it is over the server's max_payload of ${limit} bytes`
      : !outlets.some((outlet) => outlet.takes(row)) && "no stream of the registry has its subject";
    if (!cause) return true;

    const { broker, complaints } = this.#context;
    complaints.error(`Offset ${row.offset} of ${tenant} is not sent to NATS: ${cause}.`);
    // The audit trail may have no way out either, and must not go on to report itself.
    if (!row.subject.endsWith(".audit.incident")) broker.auditor.note(tenant, [unsent(row, cause)]);
    return false;
  }
}

function unsent({ workspace, subject, event_id, offset }: Outgoing, cause: string): Note {
  const payload = (occurrences: number) => ({
    incident_id: crypto.randomUUID(),
    severity: "error",
    subject,
    offending_event_id: event_id,
    detail: { offset, occurrences, detail: `Not sent to NATS: ${cause}.` },
  });
  const reason = "missing_record";
  return { type: "audit.incident", reason, workspace, about: cause, source: "member", payload };
}
