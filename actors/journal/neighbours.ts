import { LIMITS } from "../../protocol/limits.ts";

const SMALL_BATCH_BYTES = 64 * 1024;

/** A commit of up to this many records is taken for someone waiting on each. */
const FEW = 8;
const REMEMBERED_MS = { smallWrite: 2000, flood: 250 };

/**
 * All tenants share one thread and one disk, so a full batch holds the others up for tens of
 * milliseconds. That is a price worth paying only while none of them is making small writes.
 */
export class Neighbours {
  /** The last two tenants to have made one, the latest first. */
  #recent: { tenant: string; at: number }[] = [];
  #floodedAt = -Infinity;

  /** Whether one tenant is flooding the broker while another makes small writes. */
  get flooded(): boolean {
    return performance.now() - this.#floodedAt < REMEMBERED_MS.flood;
  }

  /** Notes that a batch was closed early for another tenant's sake, with more writes waiting. */
  heldBack(): void {
    this.#floodedAt = performance.now();
  }

  committed(tenant: string, records: number): void {
    if (records === 0 || records > FEW) return;
    const other = this.#recent.filter((one) => one.tenant !== tenant).slice(0, 1);
    this.#recent = [{ tenant, at: performance.now() }, ...other];
  }

  /** The size at which this tenant's next batch should close. */
  batchBytes(tenant: string): number {
    const since = performance.now() - REMEMBERED_MS.smallWrite;
    const waiting = this.#recent.some((one) => one.tenant !== tenant && one.at > since);
    return waiting ? SMALL_BATCH_BYTES : LIMITS.batchBytes;
  }
}
