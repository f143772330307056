/** The same work through the SDK, the command line, NATS and an embedded broker, against raw HTTP. */
import { headers } from "@nats-io/transport-node";
import { connect, openBroker } from "../../mod.ts";
import { Signer } from "../../protocol/keys/signer.ts";
import { startNats } from "../../tests/support/nats.ts";
import { startBroker } from "../support/broker.ts";
import {
  asNdjson,
  envelopes,
  inBodies,
  publish,
  publishRate,
  requireStored,
  WORKSPACE,
} from "../support/envelopes.ts";
import { ROOT, TENANT } from "../support/keys.ts";
import { runCommand, tempFolder } from "../support/process.ts";
import { type Scenario, seconds, steadyRate } from "../support/run.ts";
import { readAll } from "../support/stores.ts";

const clientOf = (url: string) =>
  connect({ url, credential: ROOT.credential, workspace: WORKSPACE });

/** Works through a list with so many calls in flight, and returns the seconds that it took. */
function inFlight<T>(items: T[], count: number, call: (item: T) => Promise<unknown>) {
  const queue = items.values();
  const work = async () => {
    for (const item of queue) await call(item);
  };
  return seconds(() => Promise.all(Array.from({ length: count }, work)));
}

/** Signing shares the cores with the broker, so their costs add up. */
export const clients: Scenario = async function* (run) {
  const all = [...envelopes(run.size(100_000))];
  const parsed = all.map((text) => JSON.parse(text));
  const signer = await Signer.from(ROOT.credential);
  using folder = tempFolder();
  const save = (name: string, lines: string[]) => {
    Deno.writeTextFileSync(`${folder.path}/${name}`, lines.join("\n"));
    return `${folder.path}/${name}`;
  };
  const key = save("root.jwk", [JSON.stringify(ROOT.credential)]);
  const signed = save("signed.ndjson", all);
  const payloads = save("payloads.ndjson", parsed.map(({ payload }) => JSON.stringify(payload)));
  const cli = (url: string, ...args: string[]) =>
    runCommand([...args, "--url", url, "--key", key, "--workspace", WORKSPACE]);
  const onNewBroker = (...steps: ((url: string) => Promise<unknown>)[]) => async () => {
    await using broker = await startBroker();
    const rates = [];
    for (const step of steps) rates.push(all.length / await seconds(() => step(broker.url)));
    return rates;
  };

  const requests = [...asNdjson(all)];
  const { raw, signing, sdk, command, forward } = await run.medians({
    raw: onNewBroker(
      (url) => publish(url, requests),
      (url) => readAll(url, all.length),
      (url) => readAll(url, all.length, "&meta=1"),
    ),
    signing: async () => all.length / await inFlight(parsed, 1000, (one) => signer.sign(one)),
    sdk: onNewBroker(async (url) => {
      await using client = await clientOf(url);
      await inFlight(
        parsed,
        4000,
        ({ payload, thread_id }) => client.publish("chat.message", payload, { thread_id }),
      );
    }, async (url) => {
      await using client = await clientOf(url);
      let count = 0;
      for await (const _ of client.read()) count++;
      if (count < all.length) throw new Error(`The SDK read only ${count}.`);
    }),
    command: onNewBroker(
      (url) => cli(url, "publish", payloads),
      (url) => cli(url, "tail"),
    ),
    forward: onNewBroker((url) => cli(url, "publish", signed)),
  });
  const both: [string, number] = ["HTTP and signing", 1 / (1 / raw[0] + 1 / signing[0])];
  const figure = { unit: "/s", atLeast: 0.7 };
  yield { ...figure, path: "SDK: sign and publish", ours: sdk[0], against: both };
  yield { ...figure, path: "SDK: read", ours: sdk[1], against: ["HTTP", raw[1]] };
  yield { unit: "/s", path: "SDK: read", ours: sdk[1], against: ["HTTP with `meta=1`", raw[2]] };
  yield { ...figure, path: "`publish` payloads", ours: command[0], against: both };
  yield {
    ...figure,
    path: "`publish` signed envelopes",
    ours: forward[0],
    against: ["HTTP", raw[0]],
  };
  yield { ...figure, path: "`tail` into a pipe", ours: command[1], against: ["HTTP", raw[1]] };
};

export const documents: Scenario = async function* (run) {
  const edits = Array.from(
    { length: run.size(10_000) },
    () => crypto.getRandomValues(new Uint8Array(40)),
  );
  const file = new Blob(
    Array.from({ length: run.size(1600) }, () => crypto.getRandomValues(new Uint8Array(65_536))),
  );
  const { rates } = await run.medians({
    async rates() {
      await using broker = await startBroker();
      await using client = await clientOf(broker.url);
      const topic = await client.topics.create();
      const write = await seconds(async () => {
        for (const edit of edits) await topic.commit(edit);
        await topic.flush();
      });
      const read = await seconds(async () =>
        (await client.topics.open(topic.secret.readOnly)).sync()
      );
      const uploading = topic.upload(file);
      const up = await seconds(() => uploading);
      const down = await seconds(async () =>
        (await topic.download(await uploading)).stream.pipeTo(new WritableStream())
      );
      return [
        edits.length / write,
        edits.length / read,
        file.size / 1e6 / up,
        file.size / 1e6 / down,
      ];
    },
  });
  yield { path: "SDK: seal and send small commits, one at a time", unit: "/s", ours: rates[0] };
  yield { path: "SDK: sync, verify and decrypt them", unit: "/s", ours: rates[1] };
  yield { path: "SDK: encrypt and upload a file", unit: "MB/s", ours: rates[2] };
  yield { path: "SDK: download and decrypt it", unit: "MB/s", ours: rates[3] };
};

export const entrances: Scenario = async function* (run) {
  const all = [...envelopes(run.size(60) * 1000, { keys: [ROOT] })];
  const bodies = [...inBodies(all, 1000)];
  const rateOf = async (send: (body: string) => Promise<string>) =>
    1000 *
    await steadyRate(
      bodies,
      (part) => inFlight(part, 4, async (body) => requireStored({ body: await send(body) })),
    );
  const ndjson = { "Content-Type": "application/x-ndjson" };

  const { http, nats, embedded } = await run.medians({
    async http() {
      await using broker = await startBroker();
      return await publishRate(broker.url, all);
    },
    async nats() {
      await using server = await startNats();
      await using _broker = await startBroker({ flags: ["--nats", server.url] });
      const connection = await server.connect();
      const options = { headers: headers(), timeout: 60_000 };
      options.headers.set("Content-Type", ndjson["Content-Type"]);
      return await rateOf(async (body) =>
        (await connection.request("countersign.publish", body, options)).string()
      );
    },
    async embedded() {
      using folder = tempFolder();
      const roots = [{ tenant: TENANT, publicKey: ROOT.credential.x }];
      await using broker = await openBroker({ data: folder.path, roots });
      return await rateOf(async (body) => {
        const request = new Request("http://app/v1/events", {
          method: "POST",
          headers: ndjson,
          body,
        });
        return await (await broker.fetch(request)).text();
      });
    },
  });
  const against: [string, number] = ["HTTP", http[0]];
  yield { path: "Publish over NATS, with the bridge running", unit: "/s", ours: nats[0], against };
  yield { path: "Publish to an embedded broker", unit: "/s", ours: embedded[0], against };
};
