import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import config from "../../deno.json" with { type: "json" };
import manifest from "../../package.json" with { type: "json" };
import { integrationIf, openFolder, works } from "../operations/process.ts";
import { codeIn, openRepository, tryCommand } from "./support.ts";

const found = works(["npm", "--version"]) && works(["git", "--version"]);
const QUICK = { npm_config_prefer_offline: "true", npm_config_audit: "false" };
const [TYPESCRIPT] = manifest.scripts.prepare.match(/typescript@\S+/);

const MORE_CODE = `
import { type Client, fileStorage } from "countersign";
import { builtInRegistry } from "countersign/protocol";
import { CountersignProvider } from "countersign/yjs";
import * as Y from "yjs";

await using notes = await client.topics.create({ storage: fileStorage("notes.db") });
const provider = new CountersignProvider(client, notes.secret, new Y.Doc());
await provider.destroy();
console.log(builtInRegistry.document.version);

// @ts-expect-error A payload is typed by its event's type.
const _ = (client: Client) => client.publish("chat.message", { role: "robot", text: "" });
`;

/** Installs a package in a new Node project, and uses its command and its client. */
async function tryPackage(...specifier: string[]) {
  await using project = await openFolder();
  await project.save("package.json", '{"type": "module"}');
  await project.ok(["npm", "install", ...specifier, "yjs", TYPESCRIPT, "@types/node@26"], QUICK);
  const bin = `${project.path}/node_modules/.bin`;
  // With an empty cache, whatever npm had not installed would have to be downloaded.
  const env = { DENO_DIR: `${project.path}/deno-cache` };
  assert.equal(await project.ok([`${bin}/countersign`, "--version"], env), `${manifest.version}\n`);
  const server = await tryCommand(project, `${bin}/countersign`, env);

  const code = codeIn("sdk.md", "A first program", "ts").replace(
    "http://127.0.0.1:8000",
    server.url,
  );
  await project.save("app.ts", code + MORE_CODE);
  const check = "--noEmit --strict --module nodenext --target esnext --types node app.ts";
  await project.ok([`${bin}/tsc`, ...check.split(" ")]);
  assert.equal(await project.ok(["node", "app.ts"]), "Hello\nBuy milk\n1.3\n");
  assert.doesNotMatch(await server.stop(), /Download/);
}

integrationIf(found, "the tarball gives a Node project the command and the client", async () => {
  await using repository = await openRepository();
  await repository.ok(["npm", "install", "--ignore-scripts"], QUICK);
  await repository.ok(["npm", "pack"], QUICK);
  await tryPackage(`${repository.path}/countersign-${manifest.version}.tgz`);
});

integrationIf(found, "a git URL gives a Node project the command and the client", async () => {
  await using repository = await openRepository();
  await tryPackage("--allow-git=all", `git+${pathToFileURL(repository.path)}`);
});

Deno.test("package.json asks for the same versions as deno.json", () => {
  const { dependencies, peerDependencies, devDependencies } = manifest;
  const all = { ...dependencies, ...peerDependencies, ...devDependencies };
  for (const [name, range] of Object.entries(all)) {
    assert.equal(range.startsWith("npm:") ? range : `npm:${name}@${range}`, config.imports[name]);
  }
});
