import { Buffer } from "node:buffer";
import type { Channel } from "../database.ts";
import { query } from "./dialect.ts";
import { type Pool, unavailable } from "./pool.ts";

/** A notification holds less than 8,000 bytes. This leaves room for a piece's label. */
const PIECE_LENGTH = 7900;

/**
 * LISTEN and NOTIFY. A message travels in base64, as pieces labelled `ID INDEX COUNT`. They are sent
 * in one transaction, and so arrive together and in order. That transaction is never a batch's:
 * those that notify commit one at a time, across the whole server.
 */
export class Notifications implements Channel {
  readonly #pool: Pool;
  readonly #name: string;

  constructor(pool: Pool, name: string) {
    this.#pool = pool;
    this.#name = name;
  }

  async send(message: string): Promise<void> {
    const text = Buffer.from(message).toString("base64");
    const id = crypto.randomUUID();
    const count = Math.ceil(text.length / PIECE_LENGTH);
    const pieces = Array.from(
      { length: count },
      (_, i) => `${id} ${i} ${count} ${text.slice(i * PIECE_LENGTH, (i + 1) * PIECE_LENGTH)}`,
    );
    await query(this.#pool, {
      sql: "SELECT count(pg_notify(?, piece)) FROM unnest(string_to_array(?, ',')) AS piece",
      params: [this.#name, pieces.join()],
    }).catch(unavailable);
  }

  async listen(receive: (message: string) => void): Promise<void> {
    let current = { id: "", pieces: [] as string[] };
    await this.#pool.listen(this.#name, (payload) => {
      const [id, index, count, piece] = payload.split(" ");
      if (index === "0") current = { id, pieces: [] };
      // A pooler may pass on some pieces and not others.
      if (id !== current.id || current.pieces.push(piece) !== Number(count)) return;
      receive(Buffer.from(current.pieces.splice(0).join(""), "base64").toString());
    }).catch(unavailable);
  }
}
