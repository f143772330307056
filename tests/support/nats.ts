import { fileURLToPath } from "node:url";
import { setTimeout as sleep } from "node:timers/promises";
import type { NatsConnection } from "@nats-io/transport-node";
import { integration } from "./permissions.ts";

const CONFIG = new URL("../../deploy/nats-server.conf", import.meta.url);
const PASSWORDS = { broker: "broker-secret", app: "app-secret" };

/** A test that needs `nats-server`. Where that is missing, it is reported as ignored. */
export function natsTest(name: string, fn: (t: Deno.TestContext) => Promise<void>) {
  if (hasNatsServer()) integration(name, fn);
  else Deno.test.ignore(name, fn);
}

export function hasNatsServer(): boolean {
  if (Deno.permissions.querySync({ name: "run" }).state !== "granted") return false;
  try {
    return new Deno.Command("nats-server", { args: ["--version"] }).outputSync().success;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return false;
    throw error;
  }
}

/** Loopback ports that were free a moment ago. */
export function freePorts(count: number): number[] {
  using held = new DisposableStack();
  return Array.from(
    { length: count },
    () => held.use(Deno.listen({ hostname: "127.0.0.1", port: 0 })).addr.port,
  );
}

/** One `nats-server` process, which keeps its port and its folder across restarts. */
class NatsNode {
  readonly port: number;
  readonly #args: string[];
  #process?: Deno.ChildProcess;

  constructor(port: number, args: string[]) {
    this.port = port;
    this.#args = args;
  }

  async start() {
    const process = this.#process = new Deno.Command("nats-server", {
      args: ["--port", String(this.port), ...this.#args],
      env: { NATS_BROKER_PASSWORD: PASSWORDS.broker, NATS_APP_PASSWORD: PASSWORDS.app },
      stdout: "null",
      stderr: "piped",
    }).spawn();
    const ready = Promise.withResolvers<void>();
    let log = "";
    process.stderr.pipeThrough(new TextDecoderStream()).pipeTo(
      new WritableStream({
        write: (text) => void ((log += text).includes("Server is ready") && ready.resolve()),
        close: () => ready.reject(new Error(`nats-server did not start:\n${log}`)),
      }),
    );
    await ready.promise;
  }

  async kill() {
    const process = this.#process;
    this.#process = undefined;
    await Promise.try(() => process?.kill("SIGKILL")).catch(() => {});
    await process?.status;
  }
}

/**
 * Real servers on loopback, with the configuration that the project ships.
 *
 * @param edit Changes the configuration's text.
 */
export async function startNats(
  { size = 1, edit = (text: string) => text, args = [] as string[] } = {},
) {
  const stack = new AsyncDisposableStack();
  const folder = await Deno.makeTempDir({ prefix: "countersign-nats-" });
  stack.defer(() => Deno.remove(folder, { recursive: true }));
  const config = `${folder}/nats-server.conf`;
  await Deno.writeTextFile(config, edit(await Deno.readTextFile(fileURLToPath(CONFIG))));

  const ports = freePorts(2 * size);
  const routes = ports.splice(size).map((port) => `nats://route:secret@127.0.0.1:${port}`);
  const nodes = ports.map((port, index) => {
    const own = [
      "--config",
      config,
      "--name",
      `n${index}`,
      "--store_dir",
      `${folder}/data/${index}`,
    ];
    const cluster = ["--cluster_name", "test", "--cluster", routes[index], "--routes", `${routes}`];
    const node = new NatsNode(port, [...own, ...size > 1 ? cluster : [], ...args]);
    return stack.adopt(node, () => node.kill());
  });
  const servers = ports.map((port) => `127.0.0.1:${port}`);
  const login = (user: keyof typeof PASSWORDS) => ({ servers, user, pass: PASSWORDS[user] });

  /** A plain client. */
  async function connect(user: keyof typeof PASSWORDS = "app") {
    const { connect } = await import("@nats-io/transport-node");
    const options = { ...login(user), maxReconnectAttempts: -1, reconnectTimeWait: 50 };
    return stack.adopt(await connect(options), (connection) => connection.close());
  }

  try {
    // Now and then, 2.10 leaves a node out of a new cluster for good. Then it is made again.
    for (let attempt = 1;; attempt++) {
      await Promise.all(nodes.map((node) => node.start()));
      if (size === 1 || await forms(await connect("broker"), size, attempt * 5000)) break;
      if (attempt === 5) throw new Error("The NATS cluster did not form.");
      await Promise.all(nodes.map((node) => node.kill()));
      await Deno.remove(`${folder}/data`, { recursive: true });
    }
  } catch (error) {
    await stack.disposeAsync();
    throw error;
  }
  return {
    nodes,
    connect,
    /** For `openBroker({ nats })`. */
    options: { ...login("broker"), replicas: size },
    /** For `serve --nats`. */
    url: servers.map((server) => `nats://broker:${PASSWORDS.broker}@${server}`).join(),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

/** Whether the cluster comes to place a stream on every node. */
async function forms(connection: NatsConnection, size: number, ms: number) {
  const ask = (action: string, body = "") =>
    connection.request(`$JS.API.STREAM.${action}.PROBE`, body, { timeout: 1000 })
      .then((answer) => answer.json<{ error?: object }>().error, (error) => error);
  const config = JSON.stringify({ name: "PROBE", num_replicas: size });
  let formed = false;
  for (const deadline = Date.now() + ms; !formed && Date.now() < deadline; await sleep(100)) {
    formed = !(await ask("CREATE", config) ?? await ask("DELETE"));
  }
  await connection.close();
  return formed;
}
