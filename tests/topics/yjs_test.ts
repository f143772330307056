import assert from "node:assert/strict";
import { TopicSecret } from "../../client/mod.ts";
import type { ProviderOptions } from "../../client/yjs.ts";
import { integration } from "../support/permissions.ts";
import { setting, until } from "./support.ts";

/** Yjs reads the environment when it is imported. */
async function editor(client, secret, options: ProviderOptions = {}, initial = "") {
  const { Doc } = await import("yjs");
  const { CountersignProvider } = await import("../../client/yjs.ts");
  const doc = new Doc();
  const text = doc.getText();
  text.insert(0, initial);
  const provider = new CountersignProvider(client, secret, doc, { mergeMs: 5, ...options });
  return {
    provider,
    type: (letters) => [...letters].forEach((letter) => text.insert(text.length, letter)),
    read: () => text.toString(),
    [Symbol.asyncDispose]: () => provider.destroy(),
  };
}

integration("a burst of edits is one commit, and reaches another document", async () => {
  await using s = await setting();
  const { readWrite, readOnly } = TopicSecret.generate();
  await using writer = await editor(s.direct, readWrite);
  const events = [];
  writer.provider.on("status", ({ status }) => events.push(status));
  writer.provider.on("synced", (synced) => events.push(synced));
  writer.provider.on("saved", (where) => events.push(where));
  await until(() => writer.provider.synced);
  writer.type("typed quickly ".repeat(20));
  await using reader = await editor(s.direct, readOnly);
  await until(() => reader.read() === writer.read() && writer.provider.saved === "broker");
  assert.equal((await writer.provider.loaded).commits.length, 1);
  assert.deepEqual(events.slice(-5), ["connected", true, "nowhere", "device", "broker"]);

  reader.type("stays local");
  await reader.provider.flush();
  assert.equal(reader.provider.saved, "nowhere");
});

integration("documents converge across snapshots that one of them was offline for", async () => {
  await using s = await setting();
  const { readWrite } = TopicSecret.generate();
  await using busy = await editor(s.direct, readWrite, { snapshotAfter: 5 }, "there before. ");
  await using away = await editor(s.linked, readWrite, { storage: s.disk() });
  await until(() => away.read() === "there before. " && busy.provider.synced);
  s.link.cut();
  away.type("offline. ");
  await away.provider.destroy();
  for (let i = 0; i < 17; i++) {
    busy.type(`${i} `);
    await busy.provider.flush();
  }

  await using back = await editor(s.linked, readWrite, { storage: s.disk() });
  await back.provider.loaded;
  assert.equal(back.read(), "there before. offline. ");
  s.link.mend();
  await using fresh = await editor(s.direct, readWrite);
  const whole = ({ read }) => /offline/.test(read()) && /0 1 2 .* 16/.test(read());
  await until(() => [busy, back, fresh].every(whole));
  assert.deepEqual([back.read(), fresh.read()], [busy.read(), busy.read()]);
  const { commits } = await fresh.provider.loaded;
  assert.ok(commits[0].snapshot && commits.length < 7);
});

integration("a mistyped secret is an error event", async () => {
  await using s = await setting();
  const { Doc } = await import("yjs");
  const { CountersignProvider } = await import("../../client/yjs.ts");
  const provider = new CountersignProvider(s.direct, "cs1w_typo", new Doc());
  const error = await new Promise((resolve) => provider.on("error", resolve));
  assert.match(String(error), /mistyped/);
  await provider.destroy();
});
