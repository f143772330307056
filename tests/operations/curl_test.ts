import assert from "node:assert/strict";
import { codeIn } from "../install/support.ts";
import { COUNTERSIGN, integrationIf, openFolder, works } from "./process.ts";

integrationIf(works(["curl", "--version"]), "the curl lines in docs/http.md work", async () => {
  await using folder = await openFolder();
  const server = await folder.serve([...COUNTERSIGN, "--port", "0"]);
  const script = [
    `countersign() { ${COUNTERSIGN.map((word) => `'${word}'`).join(" ")} "$@"; }`,
    'curl() { command curl "$@"; echo; }',
    codeIn("http.md", "With curl", "sh").replaceAll("http://127.0.0.1:8000", server.url),
  ];
  const output = await folder.ok(["sh", "-ec", script.join("\n")], { COUNTERSIGN_URL: server.url });
  const envelope = { payload: { text: "hello" } };
  assert.partialDeepStrictEqual(
    output.trim().split("\n").slice(1).map((line) => JSON.parse(line)),
    [
      [envelope],
      { duplicate: true },
      { name: "jobs", waiting: 1 },
      { messages: [{ delivery: 1, envelope }] },
      { kind: "checkpoint" },
    ],
  );
});
