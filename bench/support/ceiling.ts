import { Thread } from "../../store/thread.ts";
import type { CeilingJob } from "./ceiling_worker.ts";

/** How many inputs a second all cores get through, when they do nothing else. */
export async function ceiling(job: CeilingJob): Promise<number> {
  const threads = Array.from(
    { length: navigator.hardwareConcurrency },
    () => new Thread<CeilingJob, number>(new URL("./ceiling_worker.ts", import.meta.url)),
  );
  const pass = () => Promise.all(threads.map((thread) => thread.run(job)));
  await pass();
  const seconds = await pass();
  for (const thread of threads) thread.stop();
  return seconds.reduce((rate, took) => rate + job.inputs.length / took, 0);
}
