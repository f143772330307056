import assert from "node:assert/strict";
import { harmless } from "../../cli/output.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { integration } from "../support/permissions.ts";
import { lineReader, ndjson, openShell } from "./shell.ts";

const chat = (text) => JSON.stringify({ role: "human", text });
const texts = (items) => items.map(({ envelope }) => envelope.payload.text);

integration("what is published with no flags is read and verified with none", async () => {
  await using shell = await openShell();
  assert.match(await shell.ok("publish --text hello"), /^Published \S+ at offset \d+\n$/);
  assert.deepEqual(texts(await shell.json("tail --verify")), ["hello"]);
  const stranger = await shell.run(`tail --trust=${generateCredential("acme").x}`);
  assert.deepEqual([stranger.code, stranger.out], [1, ""]);
});

integration(
  "a long input keeps its order, and a bad line is named and spoils no other",
  async () => {
    await using shell = await openShell();
    const wanted = Array.from({ length: 2500 }, (_, n) => `m${n}`);
    const lines = wanted.map(chat).toSpliced(1, 0, '{"role":', '{"role":"cat","text":""}');
    const { code, out } = await shell.run("publish --json", lines.join("\r\n"));
    assert.equal(code, 1);
    assert.deepEqual(
      ndjson(out).filter((outcome) => outcome.code).map(({ line, code }) => [line, code]),
      [[2, "malformed_envelope"], [3, "schema_violation"]],
    );
    assert.deepEqual(texts(await shell.json("tail --thread main")), wanted);
    assert.deepEqual(texts(await shell.json("tail --type chat.message -n 2")), wanted.slice(-2));
  },
);

integration("signed envelopes need no key, and a repeat is harmless", async () => {
  await using shell = await openShell();
  await shell.ok("publish --text once");
  const [item] = await shell.json("tail");
  const input = `\uFEFF${JSON.stringify(item.envelope, null, 2)}\n\n${JSON.stringify(item)}`;
  const receipt = { event_id: item.envelope.event_id, offset: item.offset, duplicate: true };
  assert.deepEqual(await shell.json("publish --data nowhere --json", input), [receipt, receipt]);
});

integration("tail --follow shows each line of an open pipe, and outlasts a restart", async () => {
  await using shell = await openShell();
  const next = lineReader(shell.start("tail --follow --thread main").stdout);
  const publisher = shell.start("publish --json");
  const input = publisher.stdin.getWriter(), receipt = lineReader(publisher.stdout);
  for (const text of ["before", "after"]) {
    await input.write(new TextEncoder().encode(`${chat(text)}\n`));
    assert.equal(JSON.parse(await next()).envelope.payload.text, text);
    assert(JSON.parse(await receipt()).offset > 0);
    await shell.broker.restart();
  }
});

Deno.test("text cannot move the cursor, start a line or reverse what follows it", () => {
  const text = "a\x1b[2J\r\n\u009b\u202e\u2066\u2028 é😀";
  assert.equal(harmless(text), "a\\u001b[2J\\u000d\\n\\u009b\\u202e\\u2066\\u2028 é😀");
  assert.equal(JSON.parse(harmless(JSON.stringify(text))), text);
});
