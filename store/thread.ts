import { type MessagePort as NodePort, Worker, workerData } from "node:worker_threads";
import { tidy } from "./garbage.ts";

/** What a worker's job yields, and the buffers that move with it rather than being copied. */
export interface Parcel<T> {
  value: T;
  transfer?: Transferable[];
}

type Outcome<T> = { value: T } | { error: Error };

/** Next to nothing outlives a job, yet V8 would let each worker's young objects take 64 MiB. */
const resourceLimits = { maxYoungGenerationSizeMb: 12 };

/** A worker that answers jobs in order. If it crashes, its jobs fail and the next starts another. */
export class Thread<Job, Result> {
  readonly #module: URL;
  #running?: { worker: Worker; port: MessagePort };
  #waiting: PromiseWithResolvers<Result>[] = [];

  constructor(module: URL) {
    this.#module = module;
    this.#running = this.#start();
  }

  /** How many jobs it has not yet answered. */
  get load(): number {
    return this.#waiting.length;
  }

  run(job: Job, transfer: Transferable[] = []): Promise<Result> {
    const result = Promise.withResolvers<Result>();
    (this.#running ??= this.#start()).port.postMessage(job, transfer);
    this.#waiting.push(result);
    return result.promise;
  }

  /** Ends the worker and fails its jobs. */
  stop(cause: Error = new Error("The worker was stopped.")): void {
    this.#running?.port.close();
    this.#running?.worker.terminate();
    this.#running = undefined;
    for (const result of this.#waiting.splice(0)) result.reject(cause);
  }

  /** Only Node's kind of worker takes limits. Its own port visits every byte that it is sent. */
  #start() {
    const { port1: port, port2 } = new MessageChannel();
    const transferList = [port2 as unknown as NodePort];
    const worker = new Worker(this.#module, {
      workerData: port2,
      transferList,
      resourceLimits,
      env: {},
    });
    port.onmessage = ({ data }: MessageEvent<Outcome<Result>>) => {
      const result = this.#waiting.shift();
      if ("error" in data) result?.reject(data.error);
      else result?.resolve(data.value);
    };
    const crashed = (why: string) => {
      if (this.#running?.worker === worker) this.stop(new Error(`A worker crashed: ${why}`));
    };
    worker.on("error", ({ message }: Error) => crashed(message));
    worker.on("exit", () => crashed("it ended."));
    return { worker, port };
  }
}

/** In a worker: answers each job that its {@linkcode Thread} sends. */
export function answer<Job, Result>(handle: (job: Job) => Parcel<Result>): void {
  const port: MessagePort = workerData;
  let tidyAt = 0;
  port.onmessage = ({ data }: MessageEvent<Job>) => {
    try {
      const { value, transfer = [] } = handle(data);
      port.postMessage({ value }, transfer);
    } catch (error) {
      port.postMessage({ error: new Error((error as Error).message) });
    }
    if (performance.now() < tidyAt) return;
    tidy(380e6);
    tidyAt = performance.now() + 10;
  };
}
