import assert from "node:assert/strict";
import { ConnectionError } from "../../client/mod.ts";
import { RemoteBlocks } from "../../client/topics/blocks.ts";
import { refText } from "../../client/topics/commit.ts";
import { sealChunk } from "../../protocol/topic/chunk.ts";
import { encodeFileMeta, FILE_CHUNK_BYTES } from "../../protocol/topic/file.ts";
import { integration } from "../support/permissions.ts";
import { encode, noise, setting } from "./support.ts";

const MIB = 1024 * 1024;
const whole = ({ stream }) => new Response(stream).bytes();

integration("a commit's files come back whole, at every size around a block's", async () => {
  await using s = await setting();
  const writer = await s.direct.open();
  const contents = [0, 1, FILE_CHUNK_BYTES, FILE_CHUNK_BYTES + 1].map(noise);
  const blobs = contents.map((bytes) => new Blob([bytes], { type: "image/png" }));
  const files = await Promise.all(blobs.map((blob) => writer.upload(blob)));
  await writer.commit(encode("see attached"), { files });
  await writer.flush();

  const reader = await s.direct.open(writer.secret.readOnly);
  await reader.sync();
  assert.deepEqual(reader.commits[0].files, files);
  for (const [i, file] of files.entries()) {
    const download = await reader.download(file);
    assert.deepEqual([download.size, download.type], [contents[i].length, "image/png"]);
    assert.deepEqual(await whole(download), contents[i]);
  }
});

integration("an upload that broke off resumes, and a download starts at any offset", async () => {
  await using s = await setting();
  const topic = await s.linked.open();
  const bytes = noise(10 * MIB);
  await assert.rejects(topic.upload(bytes, { onProgress: () => s.link.cut() }), ConnectionError);
  s.link.mend();
  s.link.log = [];
  const progress = [];
  const onProgress = (done) => progress.push(done);
  const file = await topic.upload(new Blob([bytes]).stream(), { onProgress });
  assert.deepEqual(progress, [8 * FILE_CHUNK_BYTES, bytes.length]);
  assert.ok(s.link.bytes("blocks", "up") < 2.1 * MIB);

  s.link.log = [];
  assert.deepEqual(await topic.upload(bytes), file);
  assert.equal(s.link.bytes("blocks", "up"), 0);

  const offset = 8.5 * MIB;
  assert.deepEqual(
    await whole(await topic.download(file, { offset, onProgress })),
    bytes.slice(offset),
  );
  assert.equal(progress.at(-1), bytes.length);
  assert.ok(s.link.bytes("get", "down") < 2.1 * MIB);
  assert.equal((await whole(await topic.download(file, { offset: 11 * MIB }))).length, 0);
});

integration(
  "a commit too large for one event is made offline, and read like any other",
  async () => {
    await using s = await setting();
    s.link.cut();
    const offline = await s.linked.open(undefined, { storage: s.disk() });
    const contents = [noise(1.5 * MIB), noise(5 * MIB)];
    for (const bytes of contents) await offline.commit(bytes);
    await offline.close();
    const { readWrite } = offline.secret;
    await (await s.direct.open(readWrite, { storage: s.disk() })).flush();

    const reader = await s.direct.open(readWrite, { storage: s.disk("reader") });
    await reader.sync();
    await reader.close();
    const { commits } = await s.linked.open(readWrite, { storage: s.disk("reader") });
    assert.deepEqual(
      commits.map(({ bytes, files }) => [bytes, files]),
      contents.map((c) => [c, []]),
    );

    const modest = await s.direct.open(readWrite, { maxCommitBytes: 2 * MIB });
    await assert.rejects(modest.sync(), { name: "TopicIntegrityError", code: "too_large" });
    await assert.rejects(modest.commit(contents[1]), { code: "too_large" });
  },
);

integration("a file whose tree is two levels deep is read from any offset", async () => {
  await using s = await setting();
  const topic = await s.direct.open();
  const blocks = [];
  const seal = (chunk) => blocks[blocks.push(sealChunk(chunk, topic.secret.convergenceKey)) - 1];
  const node = (...children) => seal({ children });
  const [a, b, c, d] = ["abc", "def", "ghi", "j"].map((text) => seal({ data: encode(text) }));
  const shape = { contentType: "", metadata: new Uint8Array(), chunkSize: 3, arity: 2, depth: 2 };
  const file = (size) =>
    refText(node(seal({ data: encodeFileMeta({ ...shape, size }) }), node(node(a, b), node(c, d))));
  const [honest, overstated] = [file(10), file(11)];
  await new RemoteBlocks(s.direct.connection, "notes").put(
    blocks.map(({ content }) => content),
    {},
  );

  for (let offset = 0; offset <= 10; offset++) {
    assert.deepEqual(
      await whole(await topic.download(honest, { offset })),
      encode("abcdefghij".slice(offset)),
    );
  }
  await assert.rejects(whole(await topic.download(overstated)), { code: "malformed_event" });
});
