import assert from "node:assert/strict";
import { Connection } from "../../client/connection.ts";
import { fileStorage, type Topic, type TopicOptions, Topics } from "../../client/topics/mod.ts";
import { startBroker } from "../support/broker.ts";

export const encode = (text: string) => new TextEncoder().encode(text);
export const texts = (topic: Topic) =>
  topic.commits.map(({ bytes }) => new TextDecoder().decode(bytes));

/** Bytes in which no block repeats. */
export function noise(length: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at += 65_536) {
    crypto.getRandomValues(bytes.subarray(at, at + 65_536));
  }
  return bytes;
}

export async function until(condition: () => unknown): Promise<void> {
  for (let tries = 0; !await condition(); tries++) {
    assert.ok(tries < 2000, `Still not ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

/** The names of the files in a folder that hold any of these texts. */
export function filesHolding(folder: string, texts: string[]): string[] {
  const files = [...Deno.readDirSync(folder)].filter(({ isFile }) => isFile);
  assert.ok(files.length > 0);
  return files.map(({ name }) => name).filter((name) => {
    const content = new TextDecoder("latin1").decode(Deno.readFileSync(`${folder}/${name}`));
    return texts.some((text) => content.includes(text));
  });
}

/** The network in front of a broker. A test can cut it, count what crosses it, and edit answers. */
export class Link implements AsyncDisposable {
  /** The last part of each request's path, and the bytes that went each way. */
  log: { route: string; up: number; down: number }[] = [];
  /** By route. These answers are held back until they are whole. */
  edit: Record<string, (answer: Uint8Array) => Uint8Array> = {};
  target: string;
  #cut = new AbortController();
  readonly #server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    (request) => this.#relay(request).catch(() => new Response(null, { status: 502 })),
  );

  constructor(target: string) {
    this.target = target;
  }

  get url() {
    return `http://127.0.0.1:${this.#server.addr.port}`;
  }

  cut() {
    this.#cut.abort();
  }

  mend() {
    this.#cut = new AbortController();
  }

  bytes(route: string, way: "up" | "down") {
    return this.log.reduce((sum, entry) => entry.route === route ? sum + entry[way] : sum, 0);
  }

  async #relay(request: Request): Promise<Response> {
    const { pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const body = method === "POST" ? await request.bytes() : undefined;
    const { signal } = this.#cut;
    const answer = await fetch(new URL(pathname + search, this.target), {
      method,
      headers,
      body,
      signal,
    });
    const entry = { route: pathname.split("/").at(-1), up: body?.length ?? 0, down: 0 };
    this.log.push(entry);
    const init = { status: answer.status, headers: new Headers(answer.headers) };
    init.headers.delete("Content-Length");
    const edit = this.edit[entry.route];
    if (edit) return new Response(edit(await answer.bytes()).slice(), init);
    const reader = answer.body?.getReader();
    const counted = reader && new ReadableStream({
      async pull(controller) {
        const { value } = await reader.read().catch(() => ({ value: undefined }));
        if (!value) return controller.close();
        entry.down += value.length;
        controller.enqueue(value);
      },
      cancel: () => reader.cancel().catch(() => {}),
    });
    return new Response(counted, init);
  }

  async [Symbol.asyncDispose]() {
    this.cut();
    await this.#server.shutdown();
  }
}

/** A broker, a link to it, and devices on either. All are closed at the end. */
export async function setting(options?: Parameters<typeof startBroker>[0]) {
  const stack = new AsyncDisposableStack();
  const broker = stack.use(await startBroker(options));
  const link = stack.use(new Link(broker.url));
  const folder = stack.adopt(
    await Deno.makeTempDir(),
    (dir) => Deno.remove(dir, { recursive: true }),
  );
  const errors = [];
  const defaults: TopicOptions = { live: false, onError: (error) => errors.push(error) };

  function device(url: string, credential = broker.credential) {
    const connection = new Connection({ url, credential, giveUpMs: 0 });
    const topics = new Topics(connection, "notes");
    stack.defer(() => connection.close());
    async function open(secret?: string, options: TopicOptions = {}) {
      const all = { ...defaults, ...options };
      const topic = await (secret ? topics.open(secret, all) : topics.create(all));
      return stack.adopt(topic, () => topic.close().catch(() => {}));
    }
    return { connection, topics, open };
  }

  return {
    broker,
    link,
    folder,
    errors,
    device,
    direct: device(broker.url),
    linked: device(link.url),
    disk: (name = "device") => fileStorage(`${folder}/${name}.db`),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}
