import assert from "node:assert/strict";
import { join } from "node:path";
import { connect } from "../../client/client.ts";
import { createSite } from "../faults/site.ts";
import { Api } from "../support/api.ts";
import { integration } from "../support/permissions.ts";
import { statusOf, until } from "./support.ts";

const ROUNDS = Number(
  Deno.permissions.querySync({ name: "env" }).state === "granted" &&
      Deno.env.get("COUNTERSIGN_TEST_FAILOVERS") || 3,
);
const WRITERS = 16;

integration(
  "killing the leader under load and promoting its follower loses no receipt",
  async () => {
    await using site = await createSite();
    const [credential] = site.credentials;
    const key = join(site.folder, "root.jwk");
    await Deno.writeTextFile(key, JSON.stringify(credential));
    async function serve(name, { port = "0", follow = "" }) {
      const flags = follow ? ["--follow", follow, "--key", key] : [];
      const data = join(site.folder, name);
      const process = site.run(
        ["serve", "--data", data, "--port", port, site.roots[0], "--min-followers", "1", ...flags],
      );
      const url = await process.ready ?? assert.fail((await process.ended).output);
      return { ...process, name, url, root: await Api.of({ url, credential }) };
    }
    let leader = await serve("a", {});
    let follower = await serve("b", { follow: leader.url });

    const url = [follower.url, leader.url];
    await using client = await connect({ url, credential, workspace: "ops", giveUpMs: Infinity });
    const receipts = new Map<string, number>();
    let running = true;
    const writers = Array.from({ length: WRITERS }, async (_, writer) => {
      for (let count = 0; running; count++) {
        const text = `${writer} ${count}`;
        const { offset } = await client.publish(
          "chat.message",
          { role: "human", text },
          { thread_id: "t1" },
        );
        receipts.set(text, offset);
      }
    });
    // It stays on one stream of cursors across every promotion.
    const seen = new Map<string, number>();
    const reading = (async () => {
      for await (const { offset, envelope } of client.follow({ thread: "t1", offset: "-1" })) {
        const { text } = envelope.payload as { text: string };
        assert.ok(!seen.has(text), `${text} was read twice`);
        seen.set(text, offset);
      }
    })();
    let failure;
    for (const task of [...writers, reading]) task.catch((error) => failure ??= error);
    const waitFor = (condition) => until(() => failure ? assert.ifError(failure) : condition());
    const progress = (more) => {
      const target = receipts.size + more;
      return waitFor(() => receipts.size >= target);
    };

    for (let round = 1; round <= ROUNDS; round++) {
      await progress(100 + 37 * round);
      await leader.stop("SIGKILL");
      const promoted = await site.run(["promote", "--url", follower.url, "--key", key]).ended;
      assert.equal(promoted.code, 0, promoted.output);
      assert.equal((await statusOf(follower)).epoch, round + 1);
      const port = new URL(leader.url).port;
      [leader, follower] = [follower, await serve(leader.name, { port, follow: follower.url })];
    }
    await progress(50);
    running = false;
    await Promise.all(writers);
    await waitFor(() => seen.size >= receipts.size);
    assert.deepEqual(seen, receipts);

    for (const { url } of [leader, follower]) {
      await using reader = await connect({ url, credential, workspace: "ops" });
      const items = await Array.fromAsync(reader.read({ thread: "t1" }));
      const stored = items.map(({ offset, envelope }) =>
        [envelope.payload["text"], offset] as const
      );
      assert.equal(stored.length, receipts.size);
      assert.deepEqual(new Map(stored), receipts);
    }
    const verified = await site.run(["verify", follower.url, "--key", key]).ended;
    assert.equal(verified.code, 0, verified.output);
    await client.close();
    await reading;
  },
);
