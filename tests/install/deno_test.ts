import assert from "node:assert/strict";
import { connect, generateCredential } from "../../client/mod.ts";
import { integrationIf, openFolder, works } from "../operations/process.ts";
import { codeIn, openRepository, tryCommand } from "./support.ts";

const found = works(["git", "--version"]);

/** A folder that holds a clone named `countersign`. */
async function besideClone() {
  await using repository = await openRepository();
  const folder = await openFolder();
  await folder.ok(["git", "clone", repository.path, "countersign"]);
  return folder;
}

integrationIf(found, "`deno install` from a clone gives the command", async () => {
  await using home = await besideClone();
  const line = codeIn("install.md", "With Deno", "sh").match(/^deno install.*/m)[0];
  await home.ok(["sh", "-c", `cd countersign && ${line}`], { DENO_INSTALL_ROOT: home.path });
  await using elsewhere = await openFolder();
  await (await tryCommand(elsewhere, `${home.path}/bin/countersign`)).stop();
});

integrationIf(found, "another Deno app mounts a broker under a prefix", async () => {
  await using app = await besideClone();
  const section = "Inside a Deno app";
  await app.save("deno.json", codeIn("install.md", section, "json"));
  await app.save("app.ts", codeIn("install.md", section, "ts").replace("port: 8080", "port: 0"));
  const credential = generateCredential("acme");
  const server = await app.serve([Deno.execPath(), "run", "-A", "--check", "app.ts"], {
    ROOT_KEY: credential.x,
  });
  assert.equal(await (await fetch(server.url)).text(), "The rest of the app");

  const url = `${server.url}/broker`;
  await using writer = await connect({ url, credential });
  await using reader = await connect({ url, credential });
  const live = reader.follow({ thread: "t1", verify: true });
  await writer.publish("chat.message", { role: "human", text: "mounted" }, { thread_id: "t1" });
  assert.partialDeepStrictEqual((await live.next()).value, {
    envelope: { payload: { text: "mounted" } },
  });
  const topic = await writer.topics.create();
  await topic.commit(new Uint8Array([1, 2, 3]));
  await topic.flush();
  const copy = await reader.topics.open(topic.secret.readOnly);
  await copy.sync();
  assert.deepEqual(copy.commits.map(({ bytes }) => [...bytes]), [[1, 2, 3]]);
  assert.doesNotMatch(await server.stop(), /legacy/);
});
