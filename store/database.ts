/** What a column holds. Integers stay below 2^53. `CAST(? AS TEXT)` also takes UTF-8 as bytes. */
export type Value = string | number | Uint8Array | null;

/** What finds a row within its scope. */
export type Id = string | number;

/** SQL that both SQLite and Postgres understand, with `?` for each parameter. */
export interface Statement {
  sql: string;
  params: Value[];
}

/** Of some rows, in one order. */
export interface Bodies {
  ids: Id[];
  bodies: Uint8Array[];
}

/** Somewhere to read committed rows from. */
export interface Reader {
  all<Row>(sql: string, params: Value[]): Promise<Row[]>;
  /** For a query of the columns `id` and `body`, if the driver has a quicker way than `all`. */
  bodies?(sql: string, params: Value[]): Promise<Bodies>;
}

/** Messages between the brokers that share a store. Any may be lost, and none is kept. */
export interface Channel {
  /** Sends text of any length to every broker that listens, this one included. */
  send(message: string): Promise<void>;
  /** Resolves once listening has begun. It resumes by itself after a lost connection. */
  listen(receive: (message: string) => void): Promise<void>;
}

/** All that a driver provides. The queries themselves are written once, above it. */
export interface Database extends Reader {
  /** Present if other brokers may be using the same store. */
  readonly channel?: Channel;
  /**
   * Takes the named lock, lets `decide` read, and commits the statements that it returns as one.
   * Resolves only when they are on disk.
   *
   * @throws {Refusal} `unavailable` if the store fails; the commit may or may not have happened.
   */
  transact(lock: string, decide: (reader: Reader) => Promise<Statement[]>): Promise<void>;
  /** Does a little of its upkeep now, where it would otherwise do much at once and hold commits up. */
  catchUp?(): void;
  close(): Promise<void>;
}

/** The most rows that one statement names. */
const MOST = 512;

/** `(?, ?, ?)` for a count of three. */
export function placeholders(count: number): string {
  return `(${"?, ".repeat(count - 1)}?)`;
}

/**
 * Cuts a list into pieces whose sizes are powers of two, so that statements come in a few sizes
 * and each is prepared once.
 */
export function* inPieces<T>(items: readonly T[], largest = MOST): Generator<T[]> {
  for (let start = 0, size = largest; start < items.length; start += size) {
    while (size > items.length - start) size /= 2;
    yield items.slice(start, start + size);
  }
}

/** From this length, a run of consecutive numbers is read as a range, at half the cost. */
const RUN = 8;

/** Conditions that between them pick the rows with these values in a column, each once. */
export function* among(column: string, values: readonly Id[]): Generator<Statement> {
  const scattered: Id[] = [];
  for (let start = 0, end = 1; start < values.length; start = end++) {
    const first = values[start];
    const most = typeof first === "number" ? start + 2 * MOST : end;
    while (end < most && values[end] === (first as number) + end - start) end++;
    if (end - start < RUN) scattered.push(...values.slice(start, end));
    else yield { sql: `AND "${column}" BETWEEN ? AND ?`, params: [first, values[end - 1]] };
  }
  for (const params of inPieces(scattered)) {
    yield { sql: `AND "${column}" IN ${placeholders(params.length)}`, params };
  }
}
