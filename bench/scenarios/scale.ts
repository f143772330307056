/** What a long history, many tenants or a busy neighbour costs. */
import { setTimeout as sleep } from "node:timers/promises";
import { inWorkspace, rootFlags, startBroker } from "../support/broker.ts";
import { asSingle, envelopes, publish, publishRate, requireStored } from "../support/envelopes.ts";
import { Key } from "../support/keys.ts";
import { startServer } from "../support/process.ts";
import { percentile, type Scenario, seconds, steadyRate } from "../support/run.ts";
import { copyOf, envelopeStore } from "../support/stores.ts";
import { Wire } from "../support/wire.ts";

export const large: Scenario = async function* (run) {
  const count = run.size(2_000_000);
  const name = `a store of ${count.toLocaleString("en")}`;
  using copy = copyOf(await envelopeStore(run, count));
  using blank = copyOf(await envelopeStore(run, 0));

  const rateInto = (data?: string) => async () => {
    await using broker = await startBroker({ data });
    return await publishRate(broker.url, envelopes(run.size(100) * 1000));
  };
  const { full: [ours], empty } = await run.medians({
    full: rateInto(copy.path),
    empty: rateInto(),
  });
  const path = `Publish into ${name}`;
  yield { path, unit: "/s", ours, against: ["an empty one", empty[0]], atLeast: 0.85 };

  const startOn = (data: string) => async () => {
    const start = performance.now();
    await using broker = await startBroker({ data });
    await publish(broker.url, envelopes(1).map(asSingle), 1);
    return performance.now() - start;
  };
  const starts = await run.medians({ full: startOn(copy.path), empty: startOn(blank.path) });
  yield {
    path: `Start to first receipt on ${name}`,
    unit: "ms",
    ours: starts.full[0],
    against: ["an empty one", starts.empty[0]],
    atMost: 1.5,
  };
};

export const tenants: Scenario = async function* (run) {
  const roots = Array.from({ length: run.size(1000) }, (_, n) => new Key(`tenant-${n}`));
  const rateOf = (keys: Key[]) => async () => {
    await using broker = await startBroker({ flags: rootFlags(...keys) });
    const requests = [...envelopes(run.size(30_000), { keys }).map(asSingle)];
    return await steadyRate(requests, (part) => publish(broker.url, part, 64));
  };
  const { many: [ours], one } = await run.medians({ many: rateOf(roots), one: rateOf([roots[0]]) });
  const path = `Publish one a request to ${roots.length.toLocaleString("en")} tenants`;
  yield { path, unit: "/s", ours, against: ["to one", one[0]] };
};

/** Publishes an envelope every 5 ms until `end`, and returns the p99 of their waits. */
async function p99Until(end: Promise<unknown>, url: string, keys?: Key[]): Promise<number> {
  using wire = await Wire.open(url);
  const times = [];
  let ended = false;
  const ending = end.finally(() => ended = true);
  for (const bytes of envelopes(Infinity, { keys }).map(asSingle)) {
    if (ended) break;
    times.push(1000 * await seconds(() => wire.send(bytes).then(requireStored)));
    await sleep(5);
  }
  await ending;
  return percentile(times, 99);
}

/**
 * The quiet tenant publishes for 8 s. Its neighbour's load comes from another process. Sending that
 * to a second broker instead shows how much of the wait is only for the cores and the disk.
 */
export const neighbour: Scenario = async function* (run) {
  const quiet = new Key("quiet");
  using copy = copyOf(await envelopeStore(run, run.size(100_000)));
  await using broker = await startBroker({ data: copy.path, flags: rootFlags(quiet) });
  using otherCopy = copyOf(await envelopeStore(run, run.size(100_000)));
  await using other = await startBroker({ data: otherCopy.path });
  const p99While = (load?: string, url = broker.url) => async () => {
    await using _busy = load
      ? await startServer("bench/support/neighbour.ts", [load, url])
      : undefined;
    return await p99Until(sleep(8000), broker.url, [quiet]);
  };
  await publish(broker.url, envelopes(5000, { keys: [quiet] }).map(asSingle), 1);
  const p99 = await run.medians({
    idle: p99While(),
    replays: p99While("replays"),
    floods: p99While("floods"),
    "replays apart": p99While("replays", other.url),
    "floods apart": p99While("floods", other.url),
  });
  for (const load of ["replays", "floods"] as const) {
    const figure = {
      path: `A quiet tenant's p99 while another ${load}`,
      unit: "ms",
      ours: p99[load][0],
    };
    yield { ...figure, against: ["idle", p99.idle[0]], atMost: 5 };
    yield { ...figure, against: ["on a second broker", p99[`${load} apart`][0]] };
  }
};

/** A broker removes nearly all of a log, while the same tenant goes on publishing. */
export const retention: Scenario = async function* (run) {
  const count = run.size(100_000);
  const store = await envelopeStore(run, count);
  const isRemoved = async (url: string) => {
    using wire = await Wire.open(url);
    return (await wire.start(inWorkspace("GET", `events?offset=${count}`))).includes(" 410 ");
  };
  const { idle, removing: [ours, rate] } = await run.medians({
    async idle() {
      using copy = copyOf(store);
      await using broker = await startBroker({ data: copy.path });
      return await p99Until(sleep(5000), broker.url);
    },
    async removing() {
      using copy = copyOf(store);
      await using broker = await startBroker({ data: copy.path, flags: ["--retention", "2s"] });
      const took = seconds(async () => {
        while (!await isRemoved(broker.url)) await sleep(200);
      });
      return [await p99Until(took, broker.url), count / await took];
    },
  });
  yield { path: "Remove old envelopes", unit: "/s", ours: rate };
  yield { path: "The same tenant's p99 meanwhile", unit: "ms", ours, against: ["idle", idle[0]] };
};
