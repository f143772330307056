import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { integration } from "../support/permissions.ts";
import { LONG, Random, until } from "./campaign.ts";
import { createSite, integrationIf, mayTrace, strace } from "./site.ts";
import { rawRequest } from "./socket.ts";
import { Receipts, recover, writeUntilFailure } from "./traffic.ts";

integration(
  "kill -9 under load loses nothing acknowledged, and a retry stores nothing twice",
  async () => {
    const random = new Random();
    const [sites, killsEach] = LONG ? [10, 20] : [1, 3];
    let acknowledged = 0;
    for (let round = 0; round < sites; round++) {
      await using site = await createSite();
      const receipts = new Receipts();
      let broker = await site.serve();
      for (let kill = 0; kill < killsEach; kill++) {
        const before = receipts.bodies.size;
        const writing = writeUntilFailure(broker.root, receipts);
        await until(() => receipts.bodies.size > before + 25);
        await setTimeout(random.below(100));
        await broker.stop("SIGKILL");
        // fetch reports a broken connection so. Anything else would be a wrong answer.
        for (const failure of await writing) assert.ok(failure instanceof TypeError, failure);
        broker = await site.serve();
        await recover(broker.root, receipts);
      }
      await receipts.audit(broker.root);
      acknowledged += receipts.bodies.size;
    }
    if (LONG) console.log(`${sites * killsEach} kills, ${acknowledged} records acknowledged`);
  },
);

for (const [signal, stuck] of [["SIGINT", false], ["SIGTERM", true]] as const) {
  const clients = stuck ? "clients that are stuck" : "clients that are busy";
  integration(`${signal} ends the broker cleanly, with ${clients}`, async () => {
    await using site = await createSite();
    const { root, stop } = await site.serve();
    using sockets = new DisposableStack();
    if (stuck) {
      for (const _ of [1, 2, 3]) await root.publish({ pad: "x".repeat(4e6), workspace_id: "big" });
      sockets.use(await rawRequest(root, "GET", "workspaces/big/events?live=sse"));
      sockets.use(await rawRequest(root, "POST", "/v1/events", { length: 1000 }));
      sockets.use(await rawRequest(root, "POST", "/v1/events", { length: 1e6 }));
    }
    await using stream = await root.subscribe({ subjects: [{ workspace: "quiet" }] });
    await stream.next();
    const receipts = new Receipts();
    const writing = writeUntilFailure(root, receipts);
    await until(() => receipts.bodies.size > 50);

    // As a platform does it: ask, then kill five seconds later.
    const deadline = AbortSignal.timeout(5000);
    deadline.onabort = () => stop("SIGKILL");
    const { code, output } = await stop(signal);
    assert.equal(code, 0, output);
    assert.equal((await stream.next()).code, "unavailable");
    await writing;
    await recover((await site.serve()).root, receipts);
  });
}

integrationIf(
  mayTrace,
  "a first start that is killed at any write can be started again",
  async () => {
    const random = new Random();
    const kills = LONG ? 20 : 2;
    for (let kill = 0; kill < kills; kill++) {
      await using site = await createSite();
      // The schema alone takes more writes than this.
      const fatal = `--inject=pwrite64:signal=KILL:when=${1 + random.below(70)}`;
      const first = site.launch([], strace("/dev/null", "--trace=pwrite64", fatal));
      assert.equal(await first.ready, undefined);
      assert.equal((await first.ended).signal, "SIGKILL");
      const { root, other } = await site.serve();
      for (const api of [root, other]) await api.say("hello");
      await new Receipts().audit(root);
    }
  },
);
