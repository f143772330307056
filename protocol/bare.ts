// The part of BARE (draft-devault-bare) that events, records and batches use. Only the shortest
// encoding is read, so that encoding what was decoded gives the same bytes.
import { Refusal, type RefusalCode } from "./errors.ts";
import { utf8 } from "./slab.ts";

const utf8Decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Reads values in order. Byte strings are views of the input, not copies. */
export class Reader {
  offset = 0;
  /** Set when a read failed only because the input ended: more of a stream may cure that. */
  starved = false;
  readonly input: Uint8Array;
  readonly #code: RefusalCode;

  constructor(input: Uint8Array, code: RefusalCode = "malformed_event") {
    this.input = input;
    this.#code = code;
  }

  get remaining(): number {
    return this.input.length - this.offset;
  }

  /** Refuses the input, naming the place. */
  fail(problem: string): never {
    throw new Refusal(this.#code, `Cannot decode byte ${this.offset}: ${problem}.`);
  }

  #need(length: number): void {
    if (length <= this.remaining) return;
    this.starved = true;
    this.fail(`the input ends early, with ${this.remaining} of ${length} bytes`);
  }

  skip(length: number): void {
    this.#need(length);
    this.offset += length;
  }

  u8(): number {
    this.#need(1);
    return this.input[this.offset++];
  }

  u32(): number {
    return (this.u8() | this.u8() << 8 | this.u8() << 16 | this.u8() << 24) >>> 0;
  }

  u64(): bigint {
    return BigInt(this.u32()) | BigInt(this.u32()) << 32n;
  }

  /** An unsigned LEB128 number of up to 53 bits. */
  uint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 53; scale *= 128) {
      const byte = this.u8();
      value += (byte & 127) * scale;
      if (byte > 127) continue;
      if (byte === 0 && scale > 1) this.fail("a number is padded; use its shortest form");
      if (value <= Number.MAX_SAFE_INTEGER) return value;
    }
    this.fail("a number is too large");
  }

  bool(): boolean {
    const byte = this.u8();
    if (byte > 1) this.fail(`a flag must be 0 or 1, not ${byte}`);
    return byte === 1;
  }

  /** A union's tag, where only one variant is acceptable. */
  tag(expected: number, what: string): void {
    const tag = this.u8();
    if (tag !== expected) this.fail(`expected ${what} (tag ${expected}), found tag ${tag}`);
  }

  fixed(length: number): Uint8Array {
    this.skip(length);
    return this.input.subarray(this.offset - length, this.offset);
  }

  bytes(): Uint8Array {
    return this.fixed(this.uint());
  }

  string(): string {
    const bytes = this.bytes();
    try {
      return utf8Decoder.decode(bytes);
    } catch {
      this.fail("text is not UTF-8");
    }
  }

  optional<T>(read: (reader: Reader) => T): T | undefined {
    return this.bool() ? read(this) : undefined;
  }

  /** A counted list of items of at least one byte each. More than `most` is `too_large`. */
  list<T>(read: (reader: Reader) => T, most = Infinity): T[] {
    const count = this.uint();
    this.#need(count);
    if (count > most) {
      throw new Refusal("too_large", `A list has ${count} items; the limit is ${most}.`);
    }
    const items: T[] = [];
    while (items.length < count) items.push(read(this));
    return items;
  }

  /** The bytes read since `start`. */
  since(start: number): Uint8Array {
    return this.input.subarray(start, this.offset);
  }
}

const FIRST_BYTES = 4096;
const MAX_KEPT_BYTES = 64 * 1024;

/** Writes values in order into a buffer that grows. */
export class Writer {
  #buffer = new Uint8Array(FIRST_BYTES);
  #length = 0;

  /** How many bytes have been written. */
  get length(): number {
    return this.#length;
  }

  /** Makes room for this many more bytes, which spares growing step by step. */
  reserve(extra: number): this {
    if (this.#length + extra <= this.#buffer.length) return this;
    const grown = new Uint8Array(Math.max(this.#length + extra + 1024, this.#buffer.length * 2));
    grown.set(this.#buffer.subarray(0, this.#length));
    this.#buffer = grown;
    return this;
  }

  u8(value: number): this {
    this.reserve(1);
    this.#buffer[this.#length++] = value;
    return this;
  }

  u32(value: number): this {
    return this.u8(value).u8(value >>> 8).u8(value >>> 16).u8(value >>> 24);
  }

  u64(value: bigint): this {
    if (BigInt.asUintN(64, value) !== value) throw new RangeError(`${value} is not a u64.`);
    return this.u32(Number(value & 0xffff_ffffn)).u32(Number(value >> 32n));
  }

  uint(value: number): this {
    if (!Number.isSafeInteger(value) || value < 0) throw new RangeError(`${value} is not a uint.`);
    for (; value > 127; value = Math.floor(value / 128)) this.u8(value % 128 + 128);
    return this.u8(value);
  }

  bool(value: boolean): this {
    return this.u8(value ? 1 : 0);
  }

  fixed(bytes: Uint8Array): this {
    this.reserve(bytes.length);
    this.#buffer.set(bytes, this.#length);
    this.#length += bytes.length;
    return this;
  }

  bytes(bytes: Uint8Array): this {
    return this.uint(bytes.length).fixed(bytes);
  }

  string(text: string): this {
    return this.bytes(utf8(text));
  }

  optional<T>(value: T | undefined, write: (writer: Writer, value: T) => unknown): this {
    this.bool(value !== undefined);
    if (value !== undefined) write(this, value);
    return this;
  }

  list<T>(items: readonly T[], write: (writer: Writer, item: T) => unknown): this {
    this.uint(items.length);
    for (const item of items) write(this, item);
    return this;
  }

  /** What was written, until more is. The writer starts again, empty. */
  lend(): Uint8Array<ArrayBuffer> {
    const written = this.#buffer.subarray(0, this.#length);
    this.#length = 0;
    return written;
  }

  /** What was written, to keep. The writer starts again, empty. */
  take(): Uint8Array<ArrayBuffer> {
    if (this.#buffer.length <= MAX_KEPT_BYTES) return this.lend().slice();
    // A large buffer is not worth keeping, so it is handed over without a copy.
    const written = this.lend();
    this.#buffer = new Uint8Array(FIRST_BYTES);
    return written;
  }
}

/** The bytes of each item, as views of one buffer of about `size` bytes. */
export function encodeEach<T>(
  items: readonly T[],
  size: number,
  write: (writer: Writer, item: T) => Writer,
): Uint8Array[] {
  let ends!: number[];
  const bytes = encodeWith((writer) => {
    writer.reserve(size);
    ends = items.map((item) => write(writer, item).length);
  });
  return ends.map((end, index) => bytes.subarray(index > 0 ? ends[index - 1] : 0, end));
}

const idleWriters: Writer[] = [];

/** The bytes that `write` produces, at the start of a buffer of their own. */
export function encodeWith(write: (writer: Writer) => unknown): Uint8Array<ArrayBuffer> {
  const writer = idleWriters.pop() ?? new Writer();
  write(writer);
  idleWriters.push(writer);
  return writer.take();
}

/**
 * The one value that fills `bytes`.
 *
 * @throws {Refusal} with `code` if the bytes are malformed or go on after the value.
 */
export function decodeWith<T>(
  bytes: Uint8Array,
  read: (reader: Reader) => T,
  code?: RefusalCode,
): T {
  const reader = new Reader(bytes, code);
  const value = read(reader);
  if (reader.remaining > 0) reader.fail(`${reader.remaining} bytes follow the value`);
  return value;
}

/**
 * Cuts values that lie back to back, each as long as `read` finds it.
 *
 * @throws {Refusal} `too_large` past `most` values.
 */
export function splitWith(
  bytes: Uint8Array,
  read: (reader: Reader) => unknown,
  most: number,
): Uint8Array[] {
  const reader = new Reader(bytes);
  const values: Uint8Array[] = [];
  while (reader.remaining > 0) {
    if (values.length === most) {
      throw new Refusal("too_large", `A request holds at most ${most} items; send several.`);
    }
    const start = reader.offset;
    read(reader);
    values.push(reader.since(start));
  }
  return values;
}
