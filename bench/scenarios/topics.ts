/** Topics and blocks. On both sides the client takes the bytes without opening them. */
import { gunzipSync } from "node:zlib";
import { blockFromContent, blockId } from "../../protocol/topic/block.ts";
import { idText } from "../../protocol/topic/id.ts";
import { inWorkspace, startBroker } from "../support/broker.ts";
import { ceiling } from "../support/ceiling.ts";
import { blockContent, History } from "../support/commits.ts";
import { PREFIX } from "../support/envelopes.ts";
import { fill, replay, startJetStream } from "../support/jetstream.ts";
import { startServer } from "../support/process.ts";
import { latencies, percentile, type Run, type Scenario, seconds } from "../support/run.ts";
import { download, request, sendAll, Wire } from "../support/wire.ts";

const MIB = 2 ** 20;

/** Four topics grow at once: in a line, or as 200 writers who each merge with a neighbour. */
export const commits: Scenario = async function* (run) {
  const count = run.size(15_000);
  const rateOf = (parentsOf?: (index: number) => number[]) => {
    const topics = ["a", "b", "c", "d"].map((name) => [
      ...new History(name).growing(count + 2000, parentsOf),
    ]);
    return async () => {
      await using broker = await startBroker();
      const send = (...range: number[]) =>
        Promise.all(topics.map((requests) => sendAll(broker.url, requests.slice(...range), 1)));
      await send(0, 2);
      return topics.length * count / await seconds(() => send(2));
    };
  };
  const sample = new History("sample");
  const inputs = Array.from({ length: 10_000 }, () => sample.commit());
  const { line, wide, limit } = await run.medians({
    line: rateOf(),
    wide: rateOf((index) => index < 200 ? [] : [index - 200, index - 199]),
    limit: () => ceiling({ work: "topicEvent", inputs }),
  });
  const against: [string, number] = ["two-signature ceiling", limit[0]];
  yield { path: "Publish small topic events", unit: "/s", ours: line[0], against, atLeast: 0.7 };
  yield { path: "Publish them to a DAG 200 wide", unit: "/s", ours: wide[0], against };
};

export const trace: Scenario = async function* (run) {
  if (!run.options.trace) return console.error("The scenario `trace` needs --trace FILE.");
  const { txns } = JSON.parse(gunzipSync(Deno.readFileSync(run.options.trace)).toString());
  const history = new History("trace");
  const events: Uint8Array[] = txns.map(({ parents }: { parents: [] }) => history.commit(parents));
  const bytes = events.reduce((sum, { length }) => sum + length, 0);
  await using broker = await startBroker();
  for (let at = 0; at < events.length; at += 1000) {
    await sendAll(broker.url, [history.publishing(events.slice(at, at + 1000))], 1);
  }
  await using nats = await startJetStream();
  await fill(nats.client, events.map((data) => ({ subject: `${PREFIX}.topic`, data })));
  const sync = inWorkspace("POST", `${history.path}/sync`, {});
  const typical = (call: () => Promise<unknown>) => async () =>
    percentile(await latencies(Array(5), call), 50);
  const { ours: [ours], peer } = await run.medians({
    ours: typical(() => download(broker.url, sync, bytes)),
    peer: typical(() => replay(nats.client, events.length, () => {})),
  });
  const path = `Full sync of the ${events.length.toLocaleString("en")}-commit trace`;
  yield { path, unit: "ms", ours, against: ["JetStream", peer[0]], atMost: 1 };
};

/** A store with one line of commits, and the requests that fetch all of it or the last ten. */
async function deepTopic(run: Run, count: number) {
  const history = new History("deep");
  const data = await run.store(`commits-${count}`, async (data) => {
    await using broker = await startBroker({ data });
    await sendAll(broker.url, history.growing(count), 1);
    await Deno.writeTextFile(`${data}/known_head`, idText(history.ids.at(-11)!));
  });
  const sync = (known_heads: string[]) =>
    inWorkspace("POST", `${history.path}/sync`, { known_heads });
  return { data, all: sync([]), lastTen: sync([await Deno.readTextFile(`${data}/known_head`)]) };
}

export const deep: Scenario = async function* (run) {
  const count = run.size(1_000_000);
  const name = `${count.toLocaleString("en")} commits`;
  const lastTenOf = (count: number) => async () => {
    const { data, lastTen } = await deepTopic(run, count);
    await using broker = await startBroker({ data });
    using wire = await Wire.open(broker.url);
    return percentile(await latencies(Array(1000), () => wire.send(lastTen)), 50);
  };
  const { long: [ours], short } = await run.medians({
    long: lastTenOf(count),
    short: lastTenOf(1000),
  });
  const path = `Sync the last 10 of ${name}`;
  yield { path, unit: "ms", ours, against: ["of 1,000", short[0]], atMost: 2 };

  const peakSyncing = (count: number) => async () => {
    const { data, all } = await deepTopic(run, count);
    await using broker = await startBroker({ data });
    await download(broker.url, all, 500 * count);
    return broker.peak();
  };
  const peaks = await run.medians({ all: peakSyncing(count), tenth: peakSyncing(count / 10) });
  const against: [string, number] = ["a tenth as many", peaks.tenth[0]];
  yield { path: `Memory to sync all ${name}`, unit: "MB", ours: peaks.all[0], against };
};

export const crowd: Scenario = async function* (run) {
  const count = run.size(100_000);
  const requests = Array.from(
    { length: count },
    (_, n) => new History(`topic-${n}`).growing(1).next().value,
  );
  await using broker = await startBroker();
  const ours = count / await sendAll(broker.url, requests, 64);
  yield { path: `Start ${count.toLocaleString("en")} topics, one a request`, unit: "/s", ours };
};

export const blocks: Scenario = async function* (run) {
  const contents = Array.from({ length: run.size(200) }, () => blockContent(MIB));
  const puts = contents.map((content) => inWorkspace("POST", "blocks", blockFromContent(content)));
  const gets = contents.map((content) =>
    inWorkspace("POST", "blocks/get", { ids: [idText(blockId(content))] })
  );
  const mb = contents.length * MIB / 1e6;
  const rateOut = async (url: string, requests: Uint8Array[]) => {
    const queue = requests.values();
    const fetchAll = async () => {
      using wire = await Wire.open(url);
      for (const bytes of queue) await wire.download(bytes, MIB);
    };
    return mb / await seconds(() => Promise.all(Array.from({ length: 4 }, fetchAll)));
  };
  const { ours: [put, get], hash, bare } = await run.medians({
    async ours() {
      await using broker = await startBroker();
      return [mb / await sendAll(broker.url, puts, 4), await rateOut(broker.url, gets)];
    },
    hash: async () => await ceiling({ work: "block", inputs: contents.slice(0, 30) }) * MIB / 1e6,
    async bare() {
      await using server = await startServer("bench/support/bare_server.ts");
      return await rateOut(server.url, gets.map(() => request("GET", "/")));
    },
  });
  const figure = { unit: "MB/s", atLeast: 0.6 };
  yield { ...figure, path: "Put 1 MiB blocks", ours: put, against: ["BLAKE3, all cores", hash[0]] };
  yield {
    ...figure,
    path: "Get 1 MiB blocks",
    ours: get,
    against: ["Deno.serve, from memory", bare[0]],
  };
};
