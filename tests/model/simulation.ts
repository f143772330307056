// One random history. Each round queues a few writes behind a commit that is held back, reads, lets
// the commits go or spoils one, and then compares every answer and the log itself with the model.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { decodeRecord, syncMessageFromJson, validateSyncMessage } from "../../protocol/log/mod.ts";
import { Random } from "../faults/campaign.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { type Fault, Meddler, type Sabotage } from "./meddler.ts";
import { Model, THREADS } from "./model.ts";
import { ACK_WAIT_MS, Readers } from "./readers.ts";
import { CAPABILITIES, CONSUMER, type Holder, type Request, Writes } from "./writes.ts";

const FAULTS: Fault["kind"][] = ["fails", "succeeds unheard", "crash"];
const SILENT = { info() {}, warn() {}, error() {} };

/** Returns how often each thing happened. */
export async function simulate(seed: number, rounds: number, sabotage?: Sabotage) {
  const random = new Random(seed);
  // Tokens are dated by the real clock, so this one must stay within their hour.
  let clock = Date.now() + 60_000;
  await using broker = await startBroker({ clock: () => clock, log: SILENT });
  const api = await Api.of(broker);
  const limits = {
    capabilities: CAPABILITIES,
    threads: THREADS,
    expiresAt: Infinity,
    maxBytes: Infinity,
  };
  const root: Holder = { ...limits, api };
  const model = new Model(root);
  const [writes, readers] = [new Writes(random, model, root), new Readers(model)];
  await using _stream = { [Symbol.asyncDispose]: () => readers.hangUp() };
  const consumer = {
    subject: api.subject("thread.>"),
    ack_wait_ms: ACK_WAIT_MS,
    max_deliveries: 1e6,
  };
  await api.ok("PUT", CONSUMER, consumer);

  const log = new Log(api);
  await log.readOn();
  const tally = new Map<string, number>();
  const count = (what: string) => tally.set(what, (tally.get(what) ?? 0) + 1);
  let meddler = new Meddler(broker.service.broker, sabotage);

  async function playRound() {
    const now = Math.max(clock, log.time);
    const kind = random.below(4) === 0 && random.pick(FAULTS);
    using commits = meddler.hold(kind && { kind, commit: random.below(2), read: random.below(5) });
    const calls = [];
    for (let left = 1 + random.below(6); left > 0; left--) {
      const write = await writes.next(now);
      const queued = meddler.queued(write.record);
      const answer = send(write);
      // What is refused at the door is judged by what is committed, and by the clock as it is.
      const early = !await Promise.race([queued, answer.then(() => false)]);
      calls.push({ write, answer, verdict: early ? model.judge(write, clock) : undefined });
    }
    await readers.page(random.pick(random.pick([[root], writes.keys.slice(-8)])), clock);
    commits.release();
    for (const call of calls) call.answer = await call.answer;

    const records = await log.readOn();
    for (const [index, { write, answer, verdict = model.judge(write, now) }] of calls.entries()) {
      const unheard = kind && answer.verdict === "unavailable";
      if (!unheard) {
        assert.equal(
          write.kind === "ack" ? answer.verdict ?? verdict : answer.verdict,
          verdict,
          `the verdict on ${write.kind} ${writes.sent.indexOf(write)}`,
        );
      }
      const claimed = unheard &&
        calls.slice(index).some((later) =>
          later.answer.verdict !== "duplicate" && later.answer.ok &&
          isRecordOf(records[0], later.write)
        );
      const stored = verdict === "stored" && !claimed && isRecordOf(records[0], write);
      if (stored) model.store(write, records.shift().offset);
      assert.ok(stored || unheard || verdict !== "stored", "an acknowledged record is in the log");
      if (answer.offset && model.offsets.has(write) && write.kind !== "refresh") {
        assert.equal(answer.offset, model.offsets.get(write), "a receipt's offset");
      }
      count(unheard ? `${kind}, ${stored ? "" : "not "}stored` : `${write.kind} ${verdict}`);
    }
    assert.deepEqual(records, [], "the log holds only what the model stored");
  }

  for (let round = 0; round < rounds; round++) {
    try {
      await playRound();
      await broker.service.broker.auditor.flush();
      assert.deepEqual(await log.readOn(), []);
      await readers.live(api);
      const some = [1, 2, 3].map(() => random.pick(writes.commits)).filter(Boolean);
      if (some.length > 0) {
        await readers.topic(
          api,
          some[0].topic,
          some.slice(1).filter(({ topic }) => topic === some[0].topic),
        );
      }
      if (random.below(2)) {
        writes.delivered.push(...await readers.pull(api, random, Math.max(clock, log.time)));
      }
      if (random.below(3) === 0) clock += random.below(20_000) - 5000;
      if (random.below(40) === 0) {
        await readers.hangUp();
        await broker.restart();
        meddler = new Meddler(broker.service.broker, sabotage);
        count("restart");
      }
    } catch (cause) {
      throw new Error(`SEED=${seed} departs from the model in round ${round}: ${cause.message}`, {
        cause,
      });
    }
  }
  return tally;
}

/** An acknowledgement's answer does not say whether it was a repeat, so it has no verdict. */
async function send({ by, path, record, body, kind }: Request) {
  const { status, body: answer } = await by.api.call("POST", path, body ?? record);
  const { offset, duplicate = status === 200 } = answer.results?.[0] ?? answer;
  const outcome = kind === "ack" ? undefined : duplicate ? "duplicate" : "stored";
  return { ok: status < 300, verdict: answer.code ?? outcome, offset: status < 300 && offset };
}

function isRecordOf(record, write: Request): boolean {
  const { keyId } = write.by.api.signer;
  return record !== undefined && Buffer.compare(record.body, write.record) === 0 &&
    (record.attribution?.keyId ?? keyId) === keyId;
}

/** Follows the chain of batches. */
class Log {
  time = 0;
  #last = { sequence_end: 0, events_hash: null };
  readonly #api: Api;

  constructor(api: Api) {
    this.#api = api;
  }

  /** The new records, but for those that the broker writes of its own accord. */
  async readOn() {
    const records = [];
    for (const json of await this.#api.ok("GET", `batches?after=${this.#last.sequence_end}`)) {
      const batch = syncMessageFromJson(json);
      validateSyncMessage(batch);
      assert.equal(batch.sequence_start, this.#last.sequence_end + 1, "the chain");
      assert.equal(batch.previous_batch_hash, this.#last.events_hash, "the chain");
      assert.ok(batch.created_at_ms >= this.time, "the log's clock");
      [this.#last, this.time] = [batch, batch.created_at_ms];
      records.push(
        ...batch.events.map((event, index) => ({
          ...decodeRecord(event),
          offset: batch.sequence_start + index,
        })),
      );
    }
    return records.filter(({ kind, body }) =>
      kind as string !== "horizon" && !Buffer.from(body).includes('"event_type":"audit.')
    );
  }
}
