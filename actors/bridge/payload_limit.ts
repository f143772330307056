import { Refusal } from "../../protocol/errors.ts";
import type { Database } from "../../store/database.ts";
import { readSetting } from "../../store/settings.ts";
import { HEADER_BYTES } from "./outlet.ts";

const SETTING = "nats_max_payload";

/** What a nats-server takes unless it is told otherwise. */
const USUAL_BYTES = 1024 * 1024;

/** The server's `max_payload`. The store remembers it, for a start while NATS is down. */
export class PayloadLimit {
  readonly #database: Database;
  #bytes?: number;
  #stored?: number;

  private constructor(database: Database, stored?: number) {
    this.#database = database;
    this.#bytes = this.#stored = stored;
  }

  static async open(database: Database): Promise<PayloadLimit> {
    return new PayloadLimit(database, Number(await readSetting(database, SETTING)) || undefined);
  }

  learn(bytes: number): void {
    this.#bytes = bytes;
  }

  async save(): Promise<void> {
    const bytes = this.#bytes;
    if (bytes === this.#stored) return;
    const sql = `INSERT INTO settings (name, value) VALUES (?, ?)
      ON CONFLICT (name) DO UPDATE SET value = excluded.value`;
    const statement = { sql, params: [SETTING, String(bytes)] };
    await this.#database.transact(`setting ${SETTING}`, () => Promise.resolve([statement]));
    this.#stored = bytes;
  }

  /** The refusal of an envelope of this size, if NATS might not take it. */
  screen(size: number): Refusal | undefined {
    const room = (this.#bytes ?? USUAL_BYTES) - HEADER_BYTES;
    if (size <= room) return undefined;
    return this.#bytes
      ? new Refusal(
        "too_large",
        `The envelope has ${size} bytes, and the NATS server's max_payload leaves room for ${room}.`,
      )
      : new Refusal(
        "unavailable",
        `NATS has never been reached, so it is not known to take over ${room} bytes; try again.`,
      );
  }
}
