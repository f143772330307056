// One round: a few writes queue up behind a commit that is held back, a reader looks, the commits go
// ahead or one is spoilt, and then every answer and the log itself are compared with the model.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import type { Fault } from "./meddler.ts";
import type { Simulation } from "./simulation.ts";
import type { Request } from "./writes.ts";

const FAULTS: Fault["kind"][] = ["fails", "succeeds unheard", "crash"];

export async function playRound(simulation: Simulation) {
  const { cluster: { meddler, clock }, random, model, writes, readers, log, root, now } =
    simulation;
  const fault = random.below(4) === 0 && random.pick(FAULTS);
  using commits = meddler.hold(
    fault && { kind: fault, commit: random.below(2), read: random.below(5) },
  );
  const calls = [];
  for (let left = 1 + random.below(6); left > 0; left--) {
    const write = await writes.next(now);
    const queued = meddler.queued(write.record);
    const answer = send(write);
    // What is refused at the door is judged by what is committed, and by the clock as it is.
    const early = !await Promise.race([queued, answer.then(() => false)]);
    calls.push({ write, answer, verdict: early ? model.judge(write, clock, clock) : undefined });
  }
  await readers.page(random.pick(random.pick([[root], writes.keys.slice(-8)])), clock);
  commits.release();
  for (const call of calls) call.answer = await call.answer;

  const records = await log.readOn(root.api);
  for (const [index, call] of calls.entries()) {
    const { write, answer, verdict = model.judge(write, now, clock) } = call;
    const unheard = fault && answer.verdicts.includes("unavailable");
    assert.ok(
      unheard || answer.verdicts.includes(verdict),
      `the verdict on ${write.kind} ${
        writes.sent.indexOf(write)
      }: ${answer.verdicts}, not ${verdict}`,
    );
    // The record may be the work of a retry that did get its answer.
    const retried = unheard &&
      calls.slice(index).some((later) =>
        later.answer.verdicts.includes("stored") && isRecordOf(records[0], later.write)
      );
    const stored = verdict === "stored" && !retried && isRecordOf(records[0], write);
    if (stored) model.store(write, records.shift().offset);
    assert.ok(stored || unheard || verdict !== "stored", "an acknowledged record is in the log");
    if (answer.offset && model.offsets.has(write) && write.kind !== "refresh") {
      assert.equal(answer.offset, model.offsets.get(write), "a receipt's offset");
    }
    simulation.count(
      unheard ? `503 (${fault}), ${stored ? "" : "not "}stored` : `${write.kind} ${verdict}`,
    );
  }
  assert.deepEqual(records, [], "the log holds only what the model stored");
}

/** Gives the verdicts that the answer can mean: an acknowledgement's does not tell a repeat. */
async function send({ by, path, record, body, kind }: Request) {
  const { status, body: answer } = await by.api.call("POST", path, body ?? record);
  if (status >= 300) return { verdicts: [answer.code] };
  if (kind === "ack") return { verdicts: ["stored", "duplicate"] };
  const { offset, duplicate = status === 200 } = answer.results?.[0] ?? answer;
  return { verdicts: [duplicate ? "duplicate" : "stored"], offset };
}

function isRecordOf(record, write: Request): boolean {
  const { keyId } = write.by.api.signer;
  return record !== undefined && Buffer.compare(record.body, write.record) === 0 &&
    (record.attribution?.keyId ?? keyId) === keyId;
}
