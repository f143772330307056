import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { collectRegistrySource, Registry } from "../../protocol/envelope/mod.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";
import { first, startTeam } from "./agents.ts";

const ROOT = new URL("../../", import.meta.url);

async function run(...args: string[]): Promise<string> {
  const options = { cwd: ROOT, env: { ...Deno.env.toObject(), NO_COLOR: "1" } };
  return (await promisify(execFile)(Deno.execPath(), ["run", "-A", ...args], options)).stdout;
}

function blocks(page: string, language: string): string[] {
  const text = Deno.readTextFileSync(new URL(page, ROOT));
  return [...text.matchAll(new RegExp(`^\`{3}${language}\r?\n(.*?)^\`{3}`, "gms"))].map((m) =>
    m[1]
  );
}

integration("the story in examples/agents happens as it is told", async () => {
  const output = await run("examples/agents/main.ts");
  const [story, trail] = output.split("5. The trail");
  assert.match(story, /is allowed \(saas-attested\)/);
  assert.match(story, /died of SIGKILL.*\n.*completed it on delivery 2/);
  assert.match(story, /stream ends: key_compromised.*\n.*refused: key_compromised/);
  assert.deepEqual(trail.match(/audit\..*/g), [
    "audit.security  key_registered",
    ...Array(3).fill("audit.security  enrollment"),
    "audit.security  key_registered",
    "audit.security  key_revoked",
    // One for the stream, which tried to open again, and one for the message.
    ...Array(2).fill("audit.signature  key_compromised"),
  ]);
  assert.match(trail, /resolved {2}allowed.*tool\.call.*accepted.*accepted.*completed/s);
});

integration("the code in docs/agents.md is typed and runs", async () => {
  await using broker = await startBroker();
  const [script, key] = ["guide.ts", "root.jwk"].map((name) => `${broker.dataDir}/${name}`);
  const code = blocks("docs/agents.md", "ts").join("\n")
    .replace("./client/", new URL("client/", ROOT).href)
    .replace("http://127.0.0.1:8000", broker.url)
    .replace('"countersign-data/root.jwk"', JSON.stringify(key));
  await Deno.writeTextFile(key, JSON.stringify(broker.credential));
  await Deno.writeTextFile(script, code);
  assert.equal(
    await run("--check", "--config", "deno.json", script),
    "Drafted.\nChecked.\nAllowed: true\nBuild: completed\nRefused: key_compromised\n",
  );
});

integration("the registry in docs/registries.md stores one type and relays the other", async () => {
  const source = await collectRegistrySource((path) =>
    blocks("docs/registries.md", path.split(".").at(-1))[0]
  );
  const registry = new Registry(source).check();
  await using team = await startTeam({ registry });
  const builder = await team.hire(["build.write", "event.read"]);
  await builder.publish("build.finished", { pipeline: "web" });
  const live = builder.follow({ verify: { registry: registry.document } });
  await live.next();
  const { offset, envelope } = await builder.publish("build.progress", { pipeline: "web" });
  assert.equal(offset, undefined);
  assert.deepEqual(await first(live, "build.progress"), envelope);
  await builder.publish("build.finished", { pipeline: "api" });

  await team.broker.restart({ registry: undefined });
  const history = await Array.fromAsync(builder.read({ verify: true }));
  assert.deepEqual(history.map(({ envelope }) => [envelope.sequence, envelope.payload.pipeline]), [
    [0, "web"],
    [1, "api"],
  ]);
});
