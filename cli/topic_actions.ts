import { concatBytes } from "@noble/hashes/utils.js";
import {
  type Commit,
  fileStorage,
  type Topic,
  type TopicOptions,
  Topics,
  TopicSecret,
} from "../client/topics/mod.ts";
import { Refusal } from "../protocol/errors.ts";
import { connect } from "./connect.ts";
import { interruption } from "./interrupt.ts";
import { type ClientOptions, UsageError } from "./options.ts";
import { formatBytes, harmless, jsonLine, note, print, report, write } from "./output.ts";

/** Larger content is streamed as the one file of an empty commit. */
const MAX_COMMIT_BYTES = 1024 * 1024;
const PREVIEW_BYTES = 60;

interface Options extends ClientOptions {
  secret: string;
  workspace: string;
  cache?: string;
}

export async function create(options: ClientOptions): Promise<void> {
  const { id, readWrite, readOnly } = TopicSecret.generate();
  await report(options, { topic: id, read_write: readWrite, read_only: readOnly }, readWrite!);
  if (options.json) return;
  note(`Topic:            ${id}`);
  note(`Read-only secret: ${readOnly}`);
}

export async function put(
  file: string | undefined,
  options: Options & { text?: string; snapshot?: boolean },
): Promise<void> {
  const input = await inputOf(file, options.text);
  await withTopic(options, async (topic) => {
    topic.secret.assertWritable();
    await topic.sync();
    const content = await wholeIfSmall(input);
    const small = content instanceof Uint8Array;
    const files = small ? [] : [await topic.upload(content)];
    const bytes = small ? content : new Uint8Array();
    const { id } = await topic[options.snapshot ? "snapshot" : "commit"](bytes, { files });
    await topic.flush();
    await report(options, { topic: topic.id, commit_id: id }, id);
  });
}

export function get(options: Options & { commit?: string }): Promise<void> {
  return withTopic(options, async (topic) => {
    await topic.sync();
    const wanted = options.commit ? [options.commit] : topic.heads;
    const found = topic.commits.filter(({ id }) => wanted.includes(id));
    const commit = found.sort((a, b) => +b.time - +a.time || (a.id < b.id ? -1 : 1)).at(0);
    if (!commit) {
      const what = options.commit ? `no commit ${options.commit}` : "no commits";
      throw new Refusal("not_found", `In workspace ${options.workspace} the topic has ${what}.`);
    }
    if (found.length > 1) note(`The topic has ${found.length} heads; this is ${commit.id}.`);
    if (options.json) return await print(jsonLine(describe(commit)));
    if (!isStreamed(commit)) return await write(commit.bytes);
    for await (const piece of (await topic.download(commit.files[0])).stream) await write(piece);
  });
}

export function log(options: Options & { last?: number }): Promise<void> {
  return withTopic(options, async (topic) => {
    await topic.sync();
    const { commits } = topic;
    const first = Math.max(0, commits.length - (options.last ?? Infinity));
    await print(commits.slice(first).map((commit) => line(commit, options)));
  });
}

export async function watch(options: Options): Promise<void> {
  using interrupt = interruption();
  const ended = Promise.withResolvers<void>();
  interrupt.signal.addEventListener("abort", () => ended.resolve());
  let printed = Promise.resolve();
  const follow = async (topic: Topic) => {
    topic.subscribe((commit) => printed = printed.then(() => print(line(commit, options))));
    // A subscription would wait for ever at a wrong URL.
    await Promise.race([topic.sync().then(() => ended.promise), ended.promise]);
  };
  await withTopic(options, follow, { live: true, onError: ended.reject }).finally(() => printed);
}

async function withTopic(
  options: Options,
  use: (topic: Topic) => Promise<void>,
  overrides?: TopicOptions,
): Promise<void> {
  const secret = await Promise.try(() => TopicSecret.from(options.secret)).catch((error) => {
    throw new UsageError(error.message);
  });
  const connection = await connect(options);
  const topic = await new Topics(connection, options.workspace).open(secret, {
    live: false,
    storage: options.cache ? fileStorage(options.cache) : "memory",
    onError: (error) => note(`warning: ${error.message}`),
    ...overrides,
  });
  try {
    await use(topic);
  } finally {
    connection.close();
    // Anything still unsent is why `use` failed.
    await topic.close().catch(() => {});
  }
}

async function inputOf(file: string | undefined, text: string | undefined) {
  if (text !== undefined && file !== undefined) {
    throw new UsageError("Give a file or --text, not both.");
  }
  if (text !== undefined) return new Blob([text]).stream();
  if (file !== undefined && file !== "-") return (await Deno.open(file)).readable;
  if (file === undefined && Deno.stdin.isTerminal()) {
    throw new UsageError("Give a file or --text, or pipe the content in.");
  }
  return Deno.stdin.readable;
}

async function wholeIfSmall(
  input: ReadableStream<Uint8Array>,
): Promise<Uint8Array | AsyncIterable<Uint8Array>> {
  const read: Uint8Array[] = [];
  let size = 0;
  for await (const piece of input.values({ preventCancel: true })) {
    read.push(piece);
    if ((size += piece.length) > MAX_COMMIT_BYTES) break;
  }
  if (size <= MAX_COMMIT_BYTES) return concatBytes(...read);
  return (async function* () {
    yield* read;
    yield* input;
  })();
}

function isStreamed({ bytes, files }: Commit): boolean {
  return bytes.length === 0 && files.length === 1;
}

function describe({ id, parents, author, publisher, time, snapshot, files, bytes }: Commit) {
  return {
    commit_id: id,
    parents,
    author: author?.keyId ?? null,
    publisher,
    time,
    snapshot,
    file_ids: files.map((file) => file.id),
    content: bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
  };
}

function line(commit: Commit, { json }: ClientOptions): string {
  if (json) return jsonLine(describe(commit));
  const { id, time, author, bytes, snapshot } = commit;
  const content = isStreamed(commit) ? ["(file)"] : [formatBytes(bytes.length), preview(bytes)];
  const who = author?.keyId.slice(0, 8) ?? "unsigned";
  return harmless(
    [id, time.toJSON(), who, ...snapshot ? ["(snapshot)"] : [], ...content].join("  "),
  );
}

function preview(bytes: Uint8Array): string {
  const text = new TextDecoder().decode(bytes.subarray(0, PREVIEW_BYTES), { stream: true });
  if (/[\0\uFFFD]/.test(text)) return "(binary)";
  return bytes.length > PREVIEW_BYTES ? `${text}…` : text;
}
