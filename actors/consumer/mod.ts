/** The consumer actor: one for each durable consumer in use. It shares messages among workers. */
import { consumers, type MessageRow } from "../../store/tables.ts";
import type { Broker } from "../broker.ts";
import type { Reply } from "../core/actor.ts";
import { INTEREST } from "../feed.ts";
import { PAGE } from "../reader/page.ts";
import { type Leased, Leases, type Rescheduling } from "./leases.ts";

export type ConsumerMessage =
  /** Leases up to `max` messages, of those up to the offset `visible`. It does not wait for any. */
  | { type: "pull"; max: number; visible: number; reply: Reply<Leased> }
  /** Changes when leased messages are next handed out. */
  | {
    type: "reschedule";
    rows: MessageRow[];
    how: Rescheduling;
    deliveries?: readonly number[];
    reply: Reply<void>;
  };

/** The number sets a consumer apart from an earlier one of its name, which other keys could use. */
export function consumerName(
  tenant: string,
  workspace: string,
  name: string,
  number: number,
): string {
  return `${tenant} ${workspace} ${name} ${number}`;
}

export class Consumer {
  readonly #broker: Broker;
  readonly #address: string[];

  constructor(broker: Broker, name: string) {
    this.#broker = broker;
    this.#address = name.split(" ");
  }

  /** All the workers that are waiting share one scan and one commit. */
  async receiveAll(messages: ConsumerMessage[]): Promise<void> {
    const [tenant, workspace, name, number] = this.#address;
    const pulls = messages.filter((message) => message.type === "pull");
    const changes = messages.filter((message) => message.type === "reschedule");
    const count = Math.min(PAGE.count, pulls.reduce((sum, { max }) => sum + max, 0));
    const visible = pulls.reduce((most, pull) => Math.max(most, pull.visible), 0);
    let leased: Leased = { deliveries: [], retryAt: 0 };

    await this.#broker.journals.ask(tenant, {
      type: "amend",
      async change(draft) {
        const consumer = await draft.rows(consumers, workspace).get(name);
        if (consumer?.number !== Number(number)) return;
        const leases = new Leases(draft, workspace, consumer);
        for (const { rows, how, deliveries } of changes) {
          await leases.reschedule(rows, how, deliveries);
          if (how.action !== "extend") draft.touched.add(INTEREST.consumer(workspace, name));
        }
        if (count > 0) leased = await leases.take(count, visible);
        // A worker that gets nothing must wake when another's lease runs out.
        if (leased.deliveries.length > 0) {
          leased.retryAt = Math.min(leased.retryAt, draft.now + consumer.ack_wait_ms);
        }
      },
    });

    for (const { reply } of changes) reply.resolve();
    for (const { max, reply } of pulls) {
      reply.resolve({ deliveries: leased.deliveries.splice(0, max), retryAt: leased.retryAt });
    }
  }
}
