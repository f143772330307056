/** Publishing envelopes over HTTP, against the gateway and the ceiling. */
import { startBroker } from "../support/broker.ts";
import { ceiling } from "../support/ceiling.ts";
import {
  asSingle,
  envelopes,
  type Mix,
  PREFIX,
  publish,
  publishRate,
  requireStored,
} from "../support/envelopes.ts";
import { fill, startGateway, startJetStream } from "../support/jetstream.ts";
import type { Server } from "../support/process.ts";
import { latencies, percentile, type Scenario, seconds, steadyRate } from "../support/run.ts";
import { Wire } from "../support/wire.ts";

/** The same measurement on a new broker and on a new gateway. */
function onBoth<T>(measure: (url: string) => Promise<T>) {
  const on = (start: () => Promise<Server>) => async () => {
    await using server = await start();
    return await measure(server.url);
  };
  return { ours: on(startBroker), gateway: on(startGateway) };
}

export const ndjson: Scenario = async function* (run) {
  const all = [...envelopes(run.size(100) * 1000)];
  const messages = all.map((data) => ({ subject: `${PREFIX}.thread`, data }));
  const { ours: [ours], gateway, limit, unverified } = await run.medians({
    ...onBoth((url) => publishRate(url, all)),
    limit: () => ceiling({ work: "envelope", inputs: all.slice(0, 20_000) }),
    async unverified() {
      await using nats = await startJetStream();
      return messages.length / await seconds(() => fill(nats.client, messages));
    },
  });
  const figure = { path: "Publish 1 KB envelopes as NDJSON", unit: "/s", ours };
  yield { ...figure, against: ["gateway", gateway[0]], atLeast: 2.5 };
  yield { ...figure, against: ["verify ceiling", limit[0]], atLeast: 0.7 };
  yield { ...figure, against: ["JetStream, unverified", unverified[0]] };
};

export const single: Scenario = async function* (run) {
  const requests = [...envelopes(run.size(50_000)).map(asSingle)];
  const { ours: [ours], gateway } = await run.medians(
    onBoth((url) => steadyRate(requests, (part) => publish(url, part, 64))),
  );
  const path = "Publish one a request, 64 connections";
  yield { path, unit: "/s", ours, against: ["gateway", gateway[0]], atLeast: 1.5 };
};

export const latency: Scenario = async function* (run) {
  const requests = [...envelopes(run.size(10_000)).map(asSingle)];
  const percents = [50, 99];
  const { ours, gateway } = await run.medians(onBoth(async (url) => {
    using wire = await Wire.open(url);
    const times = await latencies(requests, (bytes) => wire.send(bytes).then(requireStored));
    return percents.map((percent) => percentile(times, percent));
  }));
  for (const [index, percent] of percents.entries()) {
    const path = `Publish one at a time, p${percent}`;
    yield { path, unit: "ms", ours: ours[index], against: ["gateway", gateway[index]], atMost: 1 };
  }
};

const MIXES: [name: string, mix: Mix, lines: number][] = [
  ["the smallest envelopes", { bytes: 0 }, 1000],
  ["1 MiB envelopes", { bytes: 2 ** 20 }, 4],
  ["non-ASCII text", { words: "Zażółć gęślą jaźń, 署名を確認しました 🔏 " }, 1000],
  ["random event ids", { id: () => crypto.randomUUID() }, 1000],
];

export const mixes: Scenario = async function* (run) {
  for (const [name, mix, lines] of MIXES) {
    const all = [...envelopes(run.size(60) * lines, mix)];
    const { ours: [ours], gateway } = await run.medians(
      onBoth((url) => publishRate(url, all, lines)),
    );
    yield { path: `Publish ${name}`, unit: "/s", ours, against: ["gateway", gateway[0]] };
  }
};
