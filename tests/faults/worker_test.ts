import assert from "node:assert/strict";
import { Api, assertRefused } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";
import { Receipts } from "./traffic.ts";

/** Until disposal, workers can be told to throw in place of their next answer, with its work done. */
function fragileWorkers() {
  const Real = Worker;
  const workers = new Map<string, Worker>();
  globalThis.Worker = class extends Real {
    constructor(url, options) {
      const source = `import ${JSON.stringify(url)};
        const work = onmessage;
        onmessage = (event) => event.data === "crash"
          ? postMessage = () => { throw new Error("This crash is part of a test."); }
          : work(event);`;
      super(`data:text/javascript,${encodeURIComponent(source)}`, options);
      workers.set(url.pathname.split("/").at(-2), this);
    }
  };
  return {
    crash: (folder: string) => workers.get(folder).postMessage("crash"),
    [Symbol.dispose]: () => void (globalThis.Worker = Real),
  };
}

// A verifier dies before anything is stored, and the writer after its commit.
for (const [folder, retried] of [["verifier", 201], ["sqlite", 200]] as const) {
  integration(`a crashed ${folder} worker costs one retry`, async () => {
    using workers = fragileWorkers();
    await using broker = await startBroker({ store: undefined });
    const root = await Api.of(broker);
    await broker.service.broker.auditor.flush();
    await using stream = await root.subscribe({ subjects: [{ workspace: "ops" }] });
    await stream.next();
    // A small envelope alone would be checked without a worker.
    const envelope = await root.envelope({ pad: "x".repeat(100_000) });
    workers.crash(folder);
    assertRefused(await root.send(envelope), 503, "unavailable");
    const { status, body } = await root.send(envelope);
    assert.equal(status, retried);
    assert.deepEqual((await stream.next()).items?.[0].envelope, envelope);
    assert.equal(await root.say("next"), body.offset + 1);
    await new Receipts().audit(root);
  });
}
