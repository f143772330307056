/** The bridge's rows in the store: how far each log has gone to NATS, and who may take it further. */
import type { Database } from "../../store/database.ts";
import { Table } from "../../store/table.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";

/** A hold lapses this long after it was last saved. */
export const HOLD_MS = 6000;

/** Why a workspace is behind: its streams' names are another tenant's, or anything else. */
export type Fault = "collision" | "failure";

/** Outside the log. Each tenant has a main row, and one for each workspace that is behind it. */
interface BridgeRow {
  /** The workspace, or {@linkcode MAIN}. */
  name: string;
  holder: string | null;
  held_until: number;
  /** Every envelope up to this offset is dealt with. */
  published: number;
  fault: Fault | null;
}
const bridges = new Table<BridgeRow>("bridges", {
  id: "name",
  values: ["holder", "held_until", "published", "fault"],
});

const MAIN = "";
const UNHELD = { name: MAIN, holder: null, held_until: 0, published: 0, fault: null };

/** One instance's turn at a tenant's bridge. */
export class Hold {
  /** Every envelope up to here is dealt with, except in the workspaces that are behind. */
  published = 0;
  readonly behind = new Map<string, { published: number; fault: Fault }>();
  /** When it was last saved, by the broker's clock. */
  savedAt = 0;
  readonly #broker: Broker;
  readonly #tenant: string;
  readonly #id = crypto.randomUUID();

  private constructor(broker: Broker, tenant: string) {
    this.#broker = broker;
    this.#tenant = tenant;
  }

  /** Returns nothing if another has it. */
  static async take(broker: Broker, tenant: string): Promise<Hold | undefined> {
    const { database, clock } = broker;
    const isFree = async (view: View) =>
      ((await view.rows(bridges).get(MAIN))?.held_until ?? 0) <= clock();
    if (!await isFree(new View(database, tenant))) return undefined;

    const hold = new Hold(broker, tenant);
    const taken = await change(database, tenant, async (view) => {
      for (const { name, published, fault } of await view.rows(bridges).list()) {
        if (fault) hold.behind.set(name, { published, fault });
        else hold.published = published;
      }
      return await isFree(view) && hold.#put(view, HOLD_MS);
    });
    return taken ? hold : undefined;
  }

  /** Stores the cursors and keeps the hold for `ms`. Returns false if it has passed to another. */
  save(ms: number = HOLD_MS): Promise<boolean> {
    return change(this.#broker.database, this.#tenant, async (view) => {
      const rows = view.rows(bridges);
      const stored = await rows.list();
      if ((await rows.get(MAIN))?.holder !== this.#id) return false;
      for (const { name } of stored) rows.delete(name);
      return this.#put(view, ms);
    });
  }

  #put(view: View, ms: number): true {
    const rows = view.rows(bridges);
    this.savedAt = this.#broker.clock();
    const held_until = ms > 0 ? this.savedAt + ms : 0;
    rows.put({ ...UNHELD, holder: this.#id, held_until, published: this.published });
    for (const [name, cursor] of this.behind) rows.put({ ...UNHELD, name, ...cursor });
    return true;
  }
}

/** What all instances' bridges have left to do. */
export interface Survey {
  /** The tenants that have work, and no holder. */
  unheld: string[];
  /** Each as `TENANT WORKSPACE`. */
  collisions: Set<string>;
}

/** It also gives each new tenant its cursor, which retention will not pass. */
export async function survey(broker: Broker): Promise<Survey> {
  const found = await broker.database.all<Partial<BridgeRow> & { tenant: string }>(
    `SELECT t.tenant, b.name, b.held_until, b.fault
     FROM tenants t LEFT JOIN bridges b ON b.tenant = t.tenant
     WHERE b.tenant IS NULL OR b.published < t."offset"`,
    [],
  );
  const waiting = new Set<string>();
  const collisions = new Set<string>();
  const held = new Set<string>();
  for (const { tenant, name, held_until, fault } of found) {
    if (!broker.leads(tenant)) continue;
    waiting.add(tenant);
    if (fault === "collision") collisions.add(`${tenant} ${name}`);
    if ((held_until ?? 0) > broker.clock()) held.add(tenant);
    if (name !== null) continue;
    await change(broker.database, tenant, async (view) => {
      if (!await view.rows(bridges).get(MAIN)) view.rows(bridges).put(UNHELD);
    });
  }
  return { unheld: [...waiting.difference(held)], collisions };
}

/** The lock is not the log's, so no write waits for it. */
async function change<T>(database: Database, tenant: string, edit: (view: View) => Promise<T>) {
  let result!: T;
  await database.transact(`bridge ${tenant}`, async (reader) => {
    const view = new View(reader, tenant);
    result = await edit(view);
    return view.changes().toArray();
  });
  return result;
}
