/** A bare HTTP/1.1 client. The load shares the cores with the server, so it must cost little. */
import { Buffer } from "node:buffer";

export interface Answer {
  status: number;
  head: string;
  body: Buffer;
}

/** A request's bytes, ready to be sent. */
export function request(
  method: string,
  path: string,
  headers: Record<string, string> = {},
  body: Uint8Array | string = "",
): Buffer {
  const content = typeof body === "string" ? Buffer.from(body) : body;
  const fields = Object.entries({ host: "bench", ...headers, "content-length": content.length })
    .map(([name, value]) => `${name}: ${value}\r\n`).join("");
  return Buffer.concat([Buffer.from(`${method} ${path} HTTP/1.1\r\n${fields}\r\n`), content]);
}

export function headerOf({ head }: Pick<Answer, "head">, name: string): string | undefined {
  return new RegExp(`\r\n${name}: (.*)`, "i").exec(head)?.[1];
}

/** One connection, kept alive, with one request at a time. */
export class Wire implements Disposable {
  readonly #socket: Deno.TcpConn;
  #buffer = Buffer.allocUnsafeSlow(64 * 1024);
  #start = 0;
  #end = 0;

  private constructor(socket: Deno.TcpConn) {
    this.#socket = socket;
    socket.setNoDelay();
  }

  static async open(url: string): Promise<Wire> {
    const { hostname, port } = new URL(url);
    return new Wire(await Deno.connect({ hostname, port: Number(port) }));
  }

  /** The answer's body lasts until the next request. It throws unless the status is 2xx. */
  async send(bytes: Uint8Array): Promise<Answer> {
    const head = await this.start(bytes);
    const status = Number(head.slice(9, 12));
    const length = headerOf({ head }, "content-length");
    const body = length === undefined
      ? Buffer.concat(await Array.fromAsync(this.chunks(), (chunk) => Buffer.from(chunk)))
      : await this.#take(Number(length));
    if (status >= 300) throw new Error(`${status}: ${body}`);
    return { status, head, body };
  }

  /** Drops the answer's body as it comes. It throws if that is shorter than expected. */
  async download(bytes: Uint8Array, expected: number): Promise<void> {
    const length = headerOf({ head: await this.start(bytes) }, "content-length");
    let size = 0;
    if (length !== undefined) size = (await this.#take(Number(length))).length;
    else for await (const chunk of this.chunks()) size += chunk.length;
    if (size < expected) throw new Error(`Only ${size} of ${expected} bytes came.`);
  }

  /** Sends a request, and returns the answer's head. */
  async start(bytes: Uint8Array): Promise<string> {
    for (let sent = 0; sent < bytes.length;) sent += await this.#socket.write(bytes.subarray(sent));
    return await this.#until("\r\n\r\n");
  }

  /** The chunks of a streamed answer. Each lasts until the next. */
  async *chunks(): AsyncGenerator<Buffer> {
    while (true) {
      const size = parseInt(await this.#until("\r\n"), 16);
      const chunk = await this.#take(size + 2);
      if (size === 0) return;
      yield chunk.subarray(0, size);
    }
  }

  [Symbol.dispose](): void {
    this.#socket.close();
  }

  async #until(mark: string): Promise<string> {
    while (true) {
      const at = this.#buffer.subarray(0, this.#end).indexOf(mark, this.#start, "latin1");
      if (at < 0) {
        await this.#fill(this.#end - this.#start + 1);
        continue;
      }
      const text = this.#buffer.toString("latin1", this.#start, at);
      this.#start = at + mark.length;
      return text;
    }
  }

  async #take(size: number): Promise<Buffer> {
    if (this.#end - this.#start < size) await this.#fill(size);
    return this.#buffer.subarray(this.#start, this.#start += size);
  }

  async #fill(size: number): Promise<void> {
    const old = this.#buffer;
    if (size > old.length) this.#buffer = Buffer.allocUnsafeSlow(2 * size);
    this.#end = this.#end > this.#start ? old.copy(this.#buffer, 0, this.#start, this.#end) : 0;
    this.#start = 0;
    while (this.#end < size) {
      const read = await this.#socket.read(this.#buffer.subarray(this.#end));
      if (read === null) throw new Error("The server closed the connection.");
      this.#end += read;
    }
  }
}

export async function download(url: string, bytes: Uint8Array, expected: number): Promise<void> {
  using wire = await Wire.open(url);
  await wire.download(bytes, expected);
}

/** Sends every request, over so many connections, and returns the seconds that it took. */
export async function sendAll(
  url: string,
  requests: Iterable<Uint8Array>,
  connections: number,
  check: (answer: Answer) => void = () => {},
): Promise<number> {
  using stack = new DisposableStack();
  const wires = [];
  while (wires.length < connections) wires.push(stack.use(await Wire.open(url)));
  const queue = Iterator.from(requests);
  const start = performance.now();
  await Promise.all(wires.map(async (wire) => {
    for (const bytes of queue) check(await wire.send(bytes));
  }));
  return (performance.now() - start) / 1000;
}
