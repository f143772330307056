// Each parser gets mutants of valid input. It may succeed, or throw a Refusal, and nothing else.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { textLines } from "../../client/ndjson.ts";
import { splitLines } from "../../actors/requests/publish.ts";
import {
  builtInRegistry,
  matches,
  parsePattern,
  readEnvelope,
} from "../../protocol/envelope/mod.ts";
import { encodeWith } from "../../protocol/bare.ts";
import { Refusal } from "../../protocol/errors.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { parsePublicKey } from "../../protocol/keys/key_id.ts";
import { readStatement } from "../../protocol/keys/read.ts";
import { readToken, verifyToken } from "../../protocol/keys/token.ts";
import { decodeRecord, encodeRecord } from "../../protocol/log/record.ts";
import * as codec from "../../protocol/log/sync_codec.ts";
import { createSimpleSyncMessage, validateSyncMessage } from "../../protocol/log/sync_message.ts";
import { parseDocument } from "../../protocol/shape.ts";
import { cipherBlock } from "../../protocol/topic/cipher.ts";
import { decodeFileMeta, encodeFileMeta } from "../../protocol/topic/file.ts";
import { EMPTY_HEADER } from "../../protocol/topic/header.ts";
import { writeKey } from "../../protocol/topic/id.ts";
import * as topic from "../../protocol/topic/mod.ts";
import { LONG, Random, SEED } from "../faults/campaign.ts";
import { Api, inMs } from "../support/api.ts";
import { createDag } from "../support/dag.ts";
import { mutateBytes, mutateDocument, mutateJson, mutateText } from "./mutate.ts";

const ROUNDS = LONG ? 100_000 : 1500;

/** Both outcomes must occur, or the mutants are not reaching the parser. */
function fuzz<Input>(
  name: string,
  make: (random: Random) => Input,
  parse: (input: Input) => unknown,
) {
  Deno.test(`mutants of ${name} are read or refused`, async () => {
    const random = new Random();
    let refused = 0;
    for (let round = 0; round < ROUNDS; round++) {
      const input = make(random);
      try {
        await parse(input);
      } catch (cause) {
        if (cause instanceof Refusal && !cause.retryable) refused++;
        else {
          const shown = input instanceof Uint8Array ? input.toHex() : JSON.stringify(input);
          throw new Error(`SEED=${SEED}, round ${round}: ${shown}`, { cause });
        }
      }
    }
    assert.ok(0 < refused && refused < ROUNDS, `${refused} of ${ROUNDS} were refused`);
  });
}

const mutantsOf = (bytes: Uint8Array) => (random: Random) => mutateBytes(random, bytes);
const assertSame = (a: Uint8Array, b: Uint8Array) => assert.equal(a.toHex(), b.toHex());

const api = await Api.of({ url: "", credential: generateCredential("acme") });
const dag = await createDag();
const first = await dag.commit();
const commit = await dag.commit([first], [first.id]);
const KEY = new Uint8Array(32).fill(1);

fuzz("a topic event", mutantsOf(commit.bytes), (bytes) => {
  const { stripped, blocks } = topic.inspectEvent(bytes);
  assertSame(topic.encodeEvent(topic.decodeEvent(bytes)), bytes);
  assertSame(topic.regenerate(stripped, topic.sourceOf(blocks)), bytes);
});

fuzz("a run of events", mutantsOf(Buffer.concat([first.bytes, commit.bytes])), (bytes) => {
  assertSame(Buffer.concat(topic.splitEvents(bytes)), bytes);
});

const tree = topic.sealObject(new Uint8Array(5000), KEY).blocks[0].content;
fuzz("a block", mutantsOf(topic.blockFromContent(tree, KEY)), (bytes) => {
  for (const block of topic.splitBlocks(bytes)) topic.childIds(topic.inspectBlock(block).content);
});

const header = topic.encodeHeader({ ...EMPTY_HEADER, acks: [KEY], files: [KEY] });
fuzz("a header, under its encryption", mutantsOf(header), (bytes) => {
  const sealed = topic.sealObject(bytes, KEY);
  const [{ content }] = topic.sealObject(KEY, KEY, { header: sealed }).blocks;
  topic.openHeader({ headerKey: sealed.key, content }, () => undefined, 10_000);
});

const meta = {
  contentType: "text/plain",
  metadata: KEY,
  size: 9,
  chunkSize: 9,
  arity: 9,
  depth: 1,
};
fuzz("a file's description", mutantsOf(encodeFileMeta(meta)), decodeFileMeta);
fuzz("a transaction", mutantsOf(topic.encodeTransaction(KEY)), topic.decodeTransaction);

// Real ids are hashes and cannot form a cycle, but nothing in the walk may depend on that.
fuzz("a tree of blocks, with cycles, repeats and holes", (random) => {
  const count = 1 + random.below(5);
  const children = () => Array.from({ length: random.below(3) }, () => random.below(count + 1));
  return Array.from({ length: count }, children);
}, (nodes) => {
  const idOf = (number) => new Uint8Array(32).fill(number);
  const contents = new Map(nodes.map((numbers, number) => {
    const children = numbers.map(idOf);
    const plain = encodeWith((writer) =>
      children.length > 0
        ? writer.u8(0).list(children.map(() => KEY), writeKey)
        : writer.u8(1).bytes(KEY)
    );
    const content = {
      header: { kind: "none" as const },
      children,
      encrypted: cipherBlock(KEY, plain),
    };
    return [topic.idText(idOf(number)), topic.encodeBlockContent(content)];
  }));
  const opened = topic.openObject({ id: idOf(0), key: KEY }, (id) => contents.get(id), 2000);
  assert.ok(opened.length <= 2000);
});

const attribution = { workspace: "ops", keyId: api.signer.keyId, chain: ["a", "b"] };
const record = encodeRecord({ kind: "block", attribution, body: KEY });
fuzz(
  "a record",
  mutantsOf(record),
  (bytes) => assertSame(encodeRecord(decodeRecord(bytes)), bytes),
);

const batch = createSimpleSyncMessage("node", 1, [record, KEY]);
const encoded = codec.encodeSyncMessage(batch);
fuzz("a batch", mutantsOf(encoded), (bytes) => {
  const decoded = codec.decodeSyncMessage(bytes);
  assertSame(codec.encodeSyncMessage(decoded), bytes);
  if (Buffer.compare(bytes, encoded) !== 0) {
    assert.throws(() => validateSyncMessage(decoded), Refusal);
  }
});

fuzz("a batch in JSON", (random) => mutateJson(random, codec.syncMessageToJson(batch)), (value) => {
  validateSyncMessage(codec.syncMessageFromJson(value));
});

const envelope = await api.envelope({ unknown: [1.5, { é: null }] });
fuzz("an envelope", (random) => mutateDocument(random, envelope), (bytes) => {
  const { canonical } = readEnvelope(bytes, builtInRegistry);
  assertSame(readEnvelope(canonical, builtInRegistry).canonical, canonical);
});

const delegation = await api.statement("delegation", {
  delegation_id: "d1",
  trust_domain: "tenant",
  public_key: api.signer.publicKey,
  capabilities: ["thread.write"],
  expires_at: inMs(0),
  subjects: [api.subject("thread.>")],
  topics: [dag.id],
  max_bytes: 1,
});
fuzz("a delegation", (random) => mutateDocument(random, delegation), (bytes) => {
  readStatement(readStatement(bytes, "delegation").canonical, "delegation");
});

const refresh = await dag.refresh([commit]);
fuzz("a refresh", (random) => mutateDocument(random, refresh), (bytes) => {
  topic.parseRefresh(parseDocument(bytes));
});

const { subject } = readEnvelope(Buffer.from(JSON.stringify(envelope)), builtInRegistry);
fuzz("a subject", (random) => mutateText(random, subject), (text) => {
  builtInRegistry.parseSubject(text);
  assert.ok(matches(parsePattern(text), text));
});
fuzz("a pattern", (random) => mutateText(random, "ol.*.a.>"), (text) => {
  assert.ok(matches(parsePattern(text), text.replace(/[*>]/g, "x")));
});

const token = await api.signer.token();
const publicKey = parsePublicKey(api.signer.publicKey);
fuzz("a token", (random) => {
  const parts = token.split(".");
  const at = random.below(3);
  if (at === 2) return mutateText(random, token);
  const value = JSON.parse(Buffer.from(parts[at], "base64url").toString());
  return parts.with(at, Buffer.from(mutateDocument(random, value)).toString("base64url")).join(".");
}, async (text) => {
  assert.deepEqual(await verifyToken(text, publicKey, "acme"), readToken(token));
});

Deno.test("NDJSON gives the same lines to the broker and to a client, however it is laid out", async () => {
  const random = new Random();
  const pieces = ['{"é":1}', "[ ]", "\n", "\n", "\r\n", " ", "\t"];
  for (let round = 0; round < ROUNDS / 5; round++) {
    const text = Array.from({ length: random.below(12) }, () => random.pick(pieces)).join("");
    const expected = text.split("\n").map((line) => line.trim()).filter(Boolean);
    const bytes = Buffer.from(text);
    assert.deepEqual(splitLines(bytes).map((line) => String(line).trim()), expected);
    const cut = random.below(bytes.length + 1);
    const chunks = ReadableStream.from([bytes.subarray(0, cut), bytes.subarray(cut)]);
    assert.deepEqual(
      await Array.fromAsync(textLines(new Response(chunks)), (line) => line.trim()),
      expected,
    );
  }
});
