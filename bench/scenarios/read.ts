/** Reading envelopes. On both sides the client parses every envelope that it gets. */
import { AckPolicy, jetstream } from "@nats-io/jetstream";
import { inWorkspace, startBroker } from "../support/broker.ts";
import { asNdjson, asSingle, envelopes, PREFIX, publish } from "../support/envelopes.ts";
import { fill, replay as replayStream, startJetStream, STREAM } from "../support/jetstream.ts";
import { latencies, percentile, type Scenario, seconds } from "../support/run.ts";
import { envelopeStore, NEEDLE, readAll } from "../support/stores.ts";
import { Wire } from "../support/wire.ts";

const asMessage = (data: string) => ({ subject: `${PREFIX}.thread`, data });

export const replay: Scenario = async function* (run) {
  const count = run.size(1_000_000);
  await using broker = await startBroker({ data: await envelopeStore(run, count) });
  await using nats = await startJetStream();
  const some = [...envelopes(10_000).map(asMessage)];
  await fill(nats.client, Array.from({ length: count }, (_, index) => some[index % some.length]));
  const { ours: [ours], peer } = await run.medians({
    ours: async () => count / await seconds(() => readAll(broker.url, count)),
    peer: async () =>
      count / await seconds(() => replayStream(nats.client, count, (m) => m.json())),
  });
  const path = `Replay ${count.toLocaleString("en")} envelopes`;
  yield { path, unit: "/s", ours, against: ["JetStream", peer[0]], atLeast: 2 };
};

export const thread: Scenario = async function* (run) {
  const read = inWorkspace("GET", `events?subject=${PREFIX}.thread.${NEEDLE}.%3E`);
  const outOf = (count: number) => async () => {
    await using broker = await startBroker({ data: await envelopeStore(run, count) });
    using wire = await Wire.open(broker.url);
    const times = await latencies(Array(500).fill(read), async (bytes) => {
      const { length } = JSON.parse((await wire.send(bytes)).body.toString());
      if (length !== 100) throw new Error(`The thread has ${length} events.`);
    });
    return percentile(times, 50);
  };
  const count = run.size(1_000_000);
  const { large: [ours], small } = await run.medians({ large: outOf(count), small: outOf(10_000) });
  const path = `Read a thread of 100 out of ${count.toLocaleString("en")}`;
  yield { path, unit: "ms", ours, against: ["out of 10,000", small[0]], atMost: 1.5 };
};

/** One writer publishes an envelope at a time, and each reader has its own connection. */
export const fanout: Scenario = async function* (run) {
  const readers = run.size(1000);
  const all = [...envelopes(300)];
  const { ours: [ours], peer } = await run.medians({
    async ours() {
      await using broker = await startBroker();
      using stack = new DisposableStack();
      const finished: Promise<void>[] = [];
      while (finished.length < readers) {
        const wire = stack.use(await Wire.open(broker.url));
        await wire.start(inWorkspace("GET", "events?offset=now&live=sse"));
        finished.push(receive(wire, all.length));
      }
      const work = () => Promise.all([publish(broker.url, all.map(asSingle), 1), ...finished]);
      return readers * all.length / await seconds(work);
    },
    async peer() {
      await using nats = await startJetStream();
      const finished: Promise<void>[] = [];
      while (finished.length < readers) {
        const client = jetstream(await nats.connect("broker"));
        await new Promise<void>((ready) =>
          finished.push(replayStream(client, all.length, (message) => message.json(), ready))
        );
      }
      return readers * all.length / await seconds(async () => {
        for (const { subject, data } of all.map(asMessage)) {
          await nats.client.publish(subject, data);
        }
        await Promise.all(finished);
      });
    },
  });
  const path = `Deliveries to ${readers.toLocaleString("en")} live readers`;
  yield { path, unit: "/s", ours, against: ["JetStream", peer[0]], atLeast: 2 };
};

/** Parses server-sent events until they have brought so many envelopes. */
async function receive(wire: Wire, count: number): Promise<void> {
  let rest = "";
  for await (const chunk of wire.chunks()) {
    const events = (rest + chunk.toString()).split("\n\n");
    rest = events.pop()!;
    for (const event of events) {
      const data = JSON.parse(event.slice(event.indexOf("data: ") + 6));
      if (event.startsWith("event: data") && (count -= data.length) === 0) return;
    }
  }
  throw new Error(`A stream ended ${count} envelopes short.`);
}

/** Four workers share a consumer. Each takes 100 messages, and waits until they are acknowledged. */
export const consumer: Scenario = async function* (run) {
  const pulls = run.size(1000);
  const all = [...envelopes(100 * pulls)];
  const rate = async (worker: () => Promise<() => Promise<void>>) => {
    const workers = await Promise.all(Array.from({ length: 4 }, worker));
    let left = pulls;
    const work = async (step: () => Promise<void>) => {
      while (left-- > 0) await step();
    };
    return all.length / await seconds(() => Promise.all(workers.map(work)));
  };
  await using broker = await startBroker();
  await publish(broker.url, asNdjson(all));
  await using nats = await startJetStream();
  await fill(nats.client, all.map(asMessage));

  const { ours: [ours], peer } = await run.medians({
    async ours() {
      using stack = new DisposableStack();
      const path = `consumers/${crypto.randomUUID()}`;
      const open = async () => stack.use(await Wire.open(broker.url));
      await (await open()).send(inWorkspace("PUT", path, { subject: `${PREFIX}.thread.>` }));
      return await rate(async () => {
        const wire = await open();
        return async () => {
          const { body } = await wire.send(inWorkspace("POST", `${path}/pull`, { max: 100 }));
          const offsets = JSON.parse(body.toString()).messages.map((m: { offset: 1 }) => m.offset);
          if (offsets.length !== 100) throw new Error(`A pull brought ${offsets.length}.`);
          await wire.send(inWorkspace("POST", `${path}/ack`, { offsets }));
        };
      });
    },
    async peer() {
      const name = crypto.randomUUID();
      const ack_policy = AckPolicy.Explicit;
      await nats.manager.consumers.add(STREAM, { durable_name: name, ack_policy });
      return await rate(async () => {
        const consumer = await jetstream(await nats.connect("broker")).consumers.get(STREAM, name);
        return async () => {
          const messages = await Array.fromAsync(await consumer.fetch({ max_messages: 100 }));
          for (const message of messages) message.json();
          const last = messages.pop()!;
          for (const message of messages) message.ack();
          await last.ackAck();
        };
      });
    },
  });
  const path = "Pull and acknowledge";
  yield { path, unit: "/s", ours, against: ["JetStream", peer[0]], atLeast: 2 };
};
