import assert from "node:assert/strict";
import { TopicSecret } from "../../client/topics/mod.ts";

Deno.test("both secrets name one topic, and only one of them writes", async () => {
  const { id, readWrite, readOnly } = TopicSecret.generate();
  assert.match(readWrite, /^cs1w_\w{45,50}$/);
  const [writer, reader] = [` ${readWrite}\r\n`, readOnly].map(TopicSecret.from);
  assert.deepEqual([writer.id, writer.readOnly, writer.writable], [id, readOnly, true]);
  assert.deepEqual([reader.id, reader.readWrite, reader.writable], [id, undefined, false]);
  await assert.rejects(reader.writeKeys(), { code: "capability_missing" });
});

Deno.test("a mistyped secret is refused without being quoted", () => {
  const { readWrite, readOnly } = TopicSecret.generate();
  const typo = readWrite.slice(0, -1) + (readWrite.endsWith("x") ? "y" : "x");
  for (
    const text of ["", typo, readOnly.slice(0, -3), readOnly.replace("cs1r", "cs1w"), undefined]
  ) {
    assert.throws(
      () => TopicSecret.from(text),
      /^Refusal: This is not a topic secret: (?!.*\w{20})/,
    );
  }
  assert.throws(() => TopicSecret.from(readWrite.replace("cs1", "cs2")), /newer client/);
});

Deno.test("a topic whose key has small order cannot be opened", () => {
  const keys = { ...TopicSecret.generate().readKeys, topic: new Uint8Array(32).with(0, 1) };
  assert.throws(() => TopicSecret.from(keys), /anyone can sign/);
});

Deno.test("a secret does not show when it is logged or serialised", () => {
  const secret = TopicSecret.generate();
  assert.equal(JSON.stringify(secret), `{"id":"${secret.id}"}`);
  assert.doesNotMatch(Deno.inspect(secret), /cs1[rw]_|Uint8Array/);
});
