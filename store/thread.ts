import { tidy } from "./garbage.ts";

/** What a worker's job yields, and the buffers that move with it rather than being copied. */
export interface Parcel<T> {
  value: T;
  transfer?: Transferable[];
}

type Outcome<T> = { value: T } | { error: Error };

/** A worker that answers jobs in order. If it crashes, its jobs fail and the next starts another. */
export class Thread<Job, Result> {
  readonly #start: () => Worker;
  #worker?: Worker;
  #waiting: PromiseWithResolvers<Result>[] = [];

  constructor(start: () => Worker) {
    this.#start = start;
    this.#running();
  }

  /** How many jobs it has not yet answered. */
  get load(): number {
    return this.#waiting.length;
  }

  run(job: Job, transfer: Transferable[] = []): Promise<Result> {
    const result = Promise.withResolvers<Result>();
    this.#running().postMessage(job, transfer);
    this.#waiting.push(result);
    return result.promise;
  }

  /** Ends the worker and fails its jobs. */
  stop(cause: Error = new Error("The worker was stopped.")): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const result of this.#waiting.splice(0)) result.reject(cause);
  }

  #running(): Worker {
    if (this.#worker) return this.#worker;
    const worker = this.#worker = this.#start();
    worker.onmessage = ({ data }: MessageEvent<Outcome<Result>>) => {
      const result = this.#waiting.shift();
      if ("error" in data) result?.reject(data.error);
      else result?.resolve(data.value);
    };
    worker.onerror = (event) => {
      // Otherwise the crash would end the whole process.
      event.preventDefault();
      this.stop(new Error(`A worker crashed: ${event.message}`));
    };
    return worker;
  }
}

/** In a worker: answers each job that its {@linkcode Thread} sends. */
export function answer<Job, Result>(handle: (job: Job) => Parcel<Result>): void {
  const scope = self as unknown as MessagePort;
  scope.onmessage = ({ data }: MessageEvent<Job>) => {
    try {
      const { value, transfer = [] } = handle(data);
      scope.postMessage({ value }, transfer);
    } catch (error) {
      scope.postMessage({ error: new Error((error as Error).message) });
    }
    tidy(40);
  };
}
