import assert from "node:assert/strict";
import { connect } from "../../client/mod.ts";
import { canonicalJson } from "../../protocol/json.ts";
import { startBroker } from "../support/broker.ts";
import { integrationIf, openFolder, ROOT, works } from "./process.ts";

const EXAMPLE = `${ROOT}examples/python`;
const python = ["python3", "/usr/bin/python3"]
  .find((program) => works([program, "-c", "import cryptography"]));

integrationIf(
  python,
  "the Python example signs what the broker and the client accept",
  async () => {
    await using broker = await startBroker();
    await using folder = await openFolder();
    await using client = await connect(broker);
    const agent = await client.delegate({ capabilities: ["thread.write", "event.read"] });
    await folder.save(
      "agent.jwk",
      `\uFEFF${JSON.stringify(agent, null, 2).replaceAll("\n", "\r\n")}`,
    );

    const texts = ["plain", 'é 😀 "\\ \x01\x7f\u2028'];
    const publish = (text) => [python, `${EXAMPLE}/publish.py`, "agent.jwk", text, broker.url];
    for (const text of texts) {
      assert((await folder.ok(publish(text), { PYTHONUTF8: "1" })).endsWith(`: ${text}\n`));
    }
    const items = await Array.fromAsync(client.read({ thread: "main", verify: true }));
    assert.deepEqual(
      items.map(({ envelope }) => [envelope.payload.text, envelope.sequence]),
      texts.map((text, sequence) => [text, sequence]),
    );

    await client.revoke({ delegationId: agent.delegation_chain[0] });
    assert.match((await folder.run(publish("late"))).err, /^Refused: .*key_compromised/);
  },
);

integrationIf(python, "the Python example orders names as RFC 8785 does", async () => {
  await using folder = await openFolder();
  const value = { "\uFB33": 1, "😀": [{ b: null, a: true }], "": -5, "10": "x", "9": "y" };
  const script = "import json, sys, publish; " +
    "sys.stdout.buffer.write(publish.canonical(json.loads(sys.argv[1])))";
  const env = { PYTHONPATH: EXAMPLE, PYTHONUTF8: "1" };
  const output = await folder.ok([python, "-B", "-c", script, JSON.stringify(value)], env);
  assert.equal(output, canonicalJson(value));
});
