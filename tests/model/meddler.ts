// Stands between a broker's actors and its real store, to hold commits back and to spoil them.
import { Buffer } from "node:buffer";
import type { Broker } from "../../actors/broker.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Statement } from "../../store/database.ts";

/** What befalls the `commit`th commit from now on. A crash comes with its `read`th query. */
export interface Fault {
  kind: "fails" | "succeeds unheard" | "crash";
  commit: number;
  read: number;
}

/** A deliberate bug: it rewrites what each commit stores. */
export type Sabotage = (statements: Statement[]) => Statement[];

export class Meddler {
  #fault?: Fault;
  #held?: Promise<void>;
  #onAppend?: (bodies: Uint8Array[]) => void;

  constructor({ database, journals }: Broker, sabotage: Sabotage = (statements) => statements) {
    const transact = database.transact.bind(database);
    database.transact = async (lock, decide) => {
      if (!lock.startsWith("tenant")) return await transact(lock, decide);
      const fault = this.#fault && this.#fault.commit-- === 0 ? this.#fault : undefined;
      const failure = new Refusal("unavailable", "The simulated store failed.");
      await transact(lock, async (reader) => {
        const statements = await decide({
          all(sql, params) {
            if (fault?.kind === "crash" && fault.read-- === 0) throw new Error("A simulated bug.");
            return reader.all(sql, params);
          },
        });
        await this.#held;
        if (fault?.kind === "fails") throw failure;
        return sabotage(statements);
      });
      if (fault?.kind === "succeeds unheard") throw failure;
    };

    const ask = journals.ask.bind(journals);
    journals.ask = (tenant, message) => {
      this.#onAppend?.(message["writes"]?.flat().map(({ body }) => body) ?? []);
      return ask(tenant, message);
    };
  }

  /** Until `release`, nothing is committed. Until disposal, the fault lies in wait. */
  hold(fault?: Fault) {
    const { promise, resolve } = Promise.withResolvers<void>();
    [this.#fault, this.#held] = [fault, promise];
    return {
      release: resolve,
      [Symbol.dispose]: () => {
        resolve();
        this.#fault = undefined;
      },
    };
  }

  /** Resolves to true when the journal is next given this record. */
  queued(record: Uint8Array): Promise<boolean> {
    return new Promise((resolve) => {
      this.#onAppend = (bodies) =>
        bodies.some((body) => !Buffer.compare(body, record)) && resolve(true);
    });
  }
}
