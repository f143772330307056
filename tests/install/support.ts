// Ways to get the working tree as a user gets a release, and to see that an installation works.
import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { basename } from "node:path";
import { openFolder, ROOT } from "../operations/process.ts";

const NOT_SOURCE = /^(\.git|node_modules|dist|countersign-data)$/;

/** A git repository of what is in the working tree now, committed or not. */
export async function openRepository() {
  const folder = await openFolder();
  await cp(ROOT, folder.path, {
    recursive: true,
    filter: (path) => !NOT_SOURCE.test(basename(path)),
  });
  const git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
  for (const args of ["init", "add --all", "commit --no-gpg-sign --no-verify --message Copy"]) {
    await folder.ok([...git, ...args.split(" ")]);
  }
  return folder;
}

/** Starts a broker with an installed command, then publishes and syncs with it. */
export async function tryCommand(folder, countersign: string, env = {}) {
  const server = await folder.serve([countersign, "--port", "0", "--metrics-port", "0"], env);
  const run = (line: string) =>
    folder.ok([countersign, ...line.split(" ")], { ...env, COUNTERSIGN_URL: server.url });
  // Two lines, since a lone envelope is checked without a worker.
  await folder.save("two.ndjson", '{"role":"human","text":"one"}\n{"role":"human","text":"two"}\n');
  await run("publish two.ndjson");
  assert.match(await run("tail --verify"), /"one".*\n.*"two"/);
  const secret = (await run("topic create")).trim();
  await run(`topic put --secret ${secret} --text synced`);
  assert.equal(await run(`topic get --secret ${secret}`), "synced");
  for (const path of ["/console", "/console/app.js", "/openapi.json"]) {
    const response = await fetch(server.url + path);
    assert(response.ok && (await response.text()).length > 100, path);
  }
  return server;
}

/** The code in a section of a page of the manual. */
export function codeIn(page: string, heading: string, language: string): string {
  const text = Deno.readTextFileSync(`${ROOT}docs/${page}`).replaceAll("\r\n", "\n");
  const section = text.split(/^## /m).find((part) => part.startsWith(`${heading}\n`));
  return section.match(new RegExp(`^\`{3}${language}\n(.*?)^\`{3}`, "ms"))[1];
}
