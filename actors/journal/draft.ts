import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { Writer } from "../../protocol/bare.ts";
import { Refusal } from "../../protocol/errors.ts";
import { type LogRecord, writeRecord } from "../../protocol/log/record.ts";
import { batchIdOf, hashEvents, type HashOptions } from "../../protocol/log/sync_message.ts";
import type { Reader, Statement } from "../../store/database.ts";
import { type Head, writeHead } from "../../store/head.ts";
import { batches, records } from "../../store/tables.ts";
import { View } from "../../store/view.ts";
import type { Note } from "../conductor/audit_notes.ts";
import { INTEREST } from "../feed.ts";
import type { Place } from "../reader/filter.ts";

/** For hashing batches at the machine's speed. */
export const NATIVE_HASH: HashOptions = { sha256: () => createHash("sha256") };

/** Where a record lies in the log, and whether it was there already. */
export interface Receipt {
  offset: number;
  duplicate: boolean;
}

/** A refusal is a verdict, unless a retry can cure it. That, or any other error, is thrown again. */
export function asVerdict(error: unknown): Refusal {
  if (error instanceof Refusal && !error.retryable) return error;
  throw error;
}

/**
 * A tenant as it will be after the next commit. The journal lends it to the actors that judge each
 * record, and they change nothing else. So a failed commit leaves no trace, and no reader can see
 * what is not yet durable.
 *
 * Whoever judges a write finishes every check before making any change.
 */
export class Draft extends View {
  readonly head: Head;
  /** The last offset that is already stored. */
  readonly base: number;
  /** The clock by which the open batch's records are judged. */
  now: number;
  /** The interests to announce after the commit. */
  readonly touched = new Set<string>();
  /** What to tell the auditor after the commit. */
  readonly notes: Note[] = [];
  #open: LogRecord[] = [];
  #openBytes = 0;
  #lastPlace: Place = [];
  readonly #statements: Statement[] = [];

  constructor(reader: Reader, tenant: string, head: Head, now: number) {
    super(reader, tenant);
    this.head = head;
    this.base = head.offset;
    this.now = Math.max(now, head.created_at);
  }

  /** The size of the open batch's bodies. */
  get openBytes(): number {
    return this.#openBytes;
  }

  /** The offset at which the last sealed batch ends. */
  get sealed(): number {
    return this.head.offset - this.#open.length;
  }

  /** Whether the rows show all that the commit will change. */
  get rowsShowAll(): boolean {
    return this.#statements.length === 0;
  }

  /** Gives a record the next offset. The caller stores its body. */
  append(record: LogRecord): Receipt {
    this.#open.push(record);
    this.#openBytes += record.body.length;
    return { offset: ++this.head.offset, duplicate: false };
  }

  /** Appends a record, and stores it with its body or with what that regenerates from. */
  store(record: LogRecord, body: Uint8Array = record.body): Receipt {
    const receipt = this.append(record);
    const { kind, attribution = null } = record;
    this.rows(records).put({ offset: receipt.offset, kind, attribution, size: body.length, body });
    return receipt;
  }

  /** Notes that an envelope was added to a place, and so to those around it. */
  touchPlace(place: Place): void {
    const last = this.#lastPlace;
    // Those that it shares with the envelope before have been noted.
    const shared = place.findIndex((name, index) => name !== last[index]);
    for (let length = place.length; shared >= 0 && length > shared; length--) {
      this.touched.add(INTEREST.envelopes(place.slice(0, length)));
    }
    this.#lastPlace = place;
  }

  /** Whether the record at an offset was stored with just this body. */
  async holds(offset: number, body: Uint8Array): Promise<boolean> {
    const rows = this.rows(records);
    const row = await rows.get(offset);
    return row?.size === body.length && Buffer.compare(await rows.bodyOf(row), body) === 0;
  }

  /** Adds a statement to the commit, after the changes to rows. Rows do not show its effect. */
  execute(statement: Statement): void {
    this.#statements.push(statement);
  }

  /** Closes the open batch, if it has any records, and links it into the chain. */
  seal(node: string, batchId: string = batchIdOf(node, this.sealed + 1)): void {
    if (this.#open.length === 0) return;
    const { head, now, sealed } = this;
    const hash = hashEvents(
      {
        batch_id: batchId,
        source_node_id: node,
        sequence_start: sealed + 1,
        sequence_end: head.offset,
        created_at_ms: now,
        previous_batch_hash: head.hash,
      },
      encodedInTurn(this.#open),
      NATIVE_HASH,
    );
    this.rows(batches).put({
      first: sealed + 1,
      last: head.offset,
      batch_id: batchId,
      node,
      created_at: now,
      previous_hash: head.hash,
      hash,
      size: this.#openBytes,
    });
    head.hash = hash;
    head.created_at = now;
    this.#open = [];
    this.#openBytes = 0;
    this.touched.add(INTEREST.log);
  }

  override *changes(): Generator<Statement> {
    yield* super.changes();
    yield* this.#statements;
    if (this.head.offset > this.base) yield writeHead(this.tenant, this.head);
  }
}

const writer = new Writer();

/** Each record's bytes, which last until the next. */
function* encodedInTurn(records: LogRecord[]): Generator<Uint8Array> {
  for (const record of records) yield writeRecord(writer, record).lend();
}
