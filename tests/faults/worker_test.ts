import assert from "node:assert/strict";
import { Worker } from "node:worker_threads";
import { Thread } from "../../store/thread.ts";
import { Api, assertRefused } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";
import { Receipts } from "./traffic.ts";

/** Until disposal, a worker can be made to die in place of its next answer, with its work done. */
function fragileWorkers() {
  const { on } = Worker.prototype;
  const { postMessage } = MessagePort.prototype;
  const Channel = MessageChannel;
  const workers = new Map<MessagePort, Worker>();
  let newest: MessagePort, doomed: string | undefined;
  globalThis.MessageChannel = class extends Channel {
    constructor() {
      super();
      newest = this.port1;
    }
  };
  Worker.prototype.on = function (...args) {
    workers.set(newest, this);
    return on.apply(this, args);
  };
  MessagePort.prototype.postMessage = function (job, transfer) {
    if (doomed === (job.work ? "sqlite" : "verifier")) {
      doomed = undefined;
      this.onmessage = () => workers.get(this).terminate();
    }
    postMessage.call(this, job, transfer);
  };
  return {
    started: () => workers.size,
    crash: (folder: string) => doomed = folder,
    [Symbol.dispose]() {
      globalThis.MessageChannel = Channel;
      Worker.prototype.on = on;
      MessagePort.prototype.postMessage = postMessage;
    },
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

integration("further verifiers start only once there is work for them", async () => {
  using workers = fragileWorkers();
  await using broker = await startBroker({ store: undefined, verifiers: 3 });
  const root = await Api.of(broker);
  const some = (length) => Promise.all(Array.from({ length }, () => root.envelope()));
  const singles = await Promise.all((await some(40)).map((one) => root.send(one)));
  assert.ok(singles.every(({ status }) => status === 201));
  assert.equal(workers.started(), 2, "the writer and one verifier");

  const envelopes = await some(2000);
  const { body } = await root.sendLines(envelopes);
  assert.deepEqual(
    body.map(({ event_id, duplicate }) => [event_id, duplicate]),
    envelopes.map(({ event_id }) => [event_id, false]),
  );
  assert.equal(workers.started(), 4);
});

integration(
  "an error that a worker does not catch fails its jobs, and not the process",
  async () => {
    const source = `import { answer } from "${import.meta.resolve("../../store/thread.ts")}";
    import { workerData as port } from "node:worker_threads";
    answer((job) => {
      if (job === "crash") port.postMessage = () => { throw new Error("part of a test"); };
      return { value: job };
    });`;
    const thread = new Thread(new URL(`data:text/javascript,${encodeURIComponent(source)}`));
    await assert.rejects(thread.run("crash"), /A worker crashed/);
    assert.equal(await thread.run("again"), "again");
    thread.stop();
  },
);
