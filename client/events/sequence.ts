import type { Signer } from "../../protocol/keys/signer.ts";
import type { Connection } from "../connection.ts";
import { me } from "../keys.ts";

/** One key's count of its envelopes. The broker audits a gap, so none is left that can be helped. */
export class Sequence {
  readonly keyId: string;
  #next: number;

  private constructor(keyId: string, next: number) {
    this.keyId = keyId;
    this.#next = next;
  }

  /** Goes on from the highest number that the broker has accepted from the key. */
  static async resume(connection: Connection, signer: Signer): Promise<Sequence> {
    return new Sequence(signer.keyId, ((await me(connection)).sequence ?? -1) + 1);
  }

  /** The next number. An envelope that will not be stored only borrows it. */
  take(stored: boolean): number {
    return stored ? this.#next++ : this.#next;
  }

  /** Takes back the number of a refused envelope, unless a later one is already in use. */
  giveBack(number: number): void {
    if (number === this.#next - 1) this.#next--;
  }
}
