/** The log elsewhere: in Postgres, on a follower, and in an export. */
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../client/mod.ts";
import { startPostgres } from "../../tests/support/postgres.ts";
import { rootFlags, startBroker } from "../support/broker.ts";
import { asNdjson, envelopes, publish, publishRate } from "../support/envelopes.ts";
import { ROOT } from "../support/keys.ts";
import { runCommand, startServer, tempFolder } from "../support/process.ts";
import { type Run, type Scenario, seconds } from "../support/run.ts";
import { envelopeStore } from "../support/stores.ts";

const rateInto = (all: string[], flags?: () => Promise<string[]>) => async () => {
  await using broker = await startBroker({ flags: await flags?.() });
  return await publishRate(broker.url, all);
};

export const postgres: Scenario = async function* (run) {
  const all = [...envelopes(run.size(100) * 1000)];
  await using server = await startPostgres();
  const { ours: [ours], sqlite } = await run.medians({
    ours: rateInto(all, async () => ["--store", await server.createDatabase()]),
    sqlite: rateInto(all),
  });
  const path = "Publish into Postgres";
  yield { path, unit: "/s", ours, against: ["SQLite", sqlite[0]], atLeast: 0.6 };
};

export const replication: Scenario = async function* (run) {
  const [few, many] = [run.size(100_000), run.size(1_000_000)];
  const publishing = await publishingRate(run, many);
  const [small, large] = [await copying(run, few), await copying(run, many)];
  for (const name of ["follow", "verify", "restore"] as const) {
    const path = `\`${name}\` ${many.toLocaleString("en")} records`;
    const [rate, peak] = large[name];
    yield { path, unit: "/s", ours: rate, against: ["publishing as many", publishing], atLeast: 1 };
    yield {
      path: `${path}, memory`,
      unit: "MB",
      ours: peak,
      against: ["a tenth as many", small[name][1]],
    };
  }
};

/** Like the others, it is timed from the start of its process. */
async function publishingRate(run: Run, count: number): Promise<number> {
  const requests = [...asNdjson(envelopes(count))];
  const { rate } = await run.medians({
    rate: async () =>
      count / await seconds(async () => {
        await using broker = await startBroker();
        await publish(broker.url, requests);
      }),
  });
  return rate[0];
}

/** The rate and the peak memory of each way to take in a log, from the start of its process. */
async function copying(run: Run, count: number) {
  await using leader = await startBroker({ data: await envelopeStore(run, count) });
  using folder = tempFolder();
  const [key, file] = [`${folder.path}/root.jwk`, `${folder.path}/export`];
  await Deno.writeTextFile(key, JSON.stringify(ROOT.credential));
  await runCommand(["export", "--url", leader.url, "--key", key, "--out", file]);
  const timed = (work: (data: string) => Promise<number>) => async () => {
    using copy = tempFolder();
    let peak = NaN;
    return [count / await seconds(async () => peak = await work(copy.path)), peak];
  };
  return await run.medians({
    follow: timed(async (data) => {
      const flags = ["--port=0", "--log-level=warn", "--follow", leader.url, "--key", key];
      await using follower = await startServer("main.ts", ["serve", "--data", data, ...flags]);
      await using client = await connect({ url: follower.url, credential: ROOT.credential });
      const offset = () =>
        client.connection.json<{ offset: number }>("GET", "status").then(
          ({ offset }) => offset,
          () => 0,
        );
      while (await offset() < count) await sleep(100);
      return follower.peak();
    }),
    verify: timed(() => runCommand(["verify", file, ...rootFlags(ROOT)])),
    restore: timed((data) => runCommand(["restore", file, "--data", data, ...rootFlags(ROOT)])),
  });
}
