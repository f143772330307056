import { sleep } from "../../client/backoff.ts";
import { workspacePrefix } from "../../protocol/envelope/subject.ts";
import type { Credential } from "../../protocol/keys/credential.ts";
import * as agents from "./agents.ts";
import { enrolCast, WORKSPACE } from "./cast.ts";
import { Notes } from "./notes.ts";

const BEAT_MS = 1200;

/** Simulated agents and devices at work on a broker. Disposing of it stops them. */
export interface Simulation extends AsyncDisposable {
  topic: string;
  /** Rejects if one of them fails. */
  failure: Promise<never>;
}

/** Resolves once there is a history to look at. From then on it goes at a person's pace. */
export async function simulate(url: string, root: Credential): Promise<Simulation> {
  await using stack = new AsyncDisposableStack();
  const cast = await enrolCast(url, root, stack);
  const stop = new AbortController();
  stack.defer(() => stop.abort());

  let beatMs = 0;
  const beat: agents.Beat = (beats = 1) => sleep(beats * beatMs, stop.signal);
  const { promise: failure, reject } = Promise.withResolvers<never>();
  const start = (work: Promise<unknown>) =>
    work.catch((error) => stop.signal.aborted || followsRevocation(error) || reject(error));
  async function repeat(beats: number, step: (round: number) => Promise<void>): Promise<void> {
    for (let round = 0;; round++) {
      await step(round);
      await beat(beats);
    }
  }

  const prefix = workspacePrefix(root.tenant_id, WORKSPACE);
  const { operator } = cast;
  await operator.consumer("builds").define({ subject: `${prefix}.conductor.builder.command.>` });
  // Nothing works on this one, so it shows a backlog.
  await operator.consumer("archive").define({ subject: `${prefix}.thread.*.event.chat.>` });
  start(agents.build(cast, beat));
  await agents.introduce(cast);
  const notes = await Notes.open(cast);
  for (let round = 0; round < 3; round++) await notes.edit();
  await agents.prepareRelease(cast, 0, beat);

  beatMs = BEAT_MS;
  start(repeat(4, async (round) => {
    if (round > 0) await agents.prepareRelease(cast, round, beat);
    await agents.deploy(cast, round, beat);
  }));
  start(repeat(30, () => agents.askAboutTraffic(cast)));
  start(repeat(6, () => agents.checkHealth(cast, beat)));
  start(repeat(5, () => notes.edit()));

  const running = stack.move();
  return { topic: notes.id, failure, [Symbol.asyncDispose]: () => running.disposeAsync() };
}

/** The person at the console may revoke any key. Its holder falls silent, as does whoever awaits it. */
function followsRevocation({ code, name }: { code?: unknown; name?: unknown }): boolean {
  return code === "key_compromised" || name === "TimeoutError";
}
