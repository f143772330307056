// Writers that remember every receipt, and the audit of a broker against those receipts.
import assert from "node:assert/strict";
import { canonicalJson } from "../../protocol/json.ts";
import { decodeRecord, readSyncMessage, validateSyncMessage } from "../../protocol/log/mod.ts";
import { Reader } from "../../protocol/bare.ts";
import { NATIVE_HASH } from "../../actors/journal/draft.ts";
import { BINARY, createDag, joined } from "../support/dag.ts";

const encoder = new TextEncoder();

/** What a broker has promised: for each offset in a receipt, the body of the record there. */
export class Receipts {
  readonly bodies = new Map<number, Uint8Array>();
  /** Requests that got no answer, as functions that send them again. */
  readonly unanswered: ((api) => Promise<void>)[] = [];

  add(offset: number, body: Uint8Array | object) {
    assert.ok(offset > 0, "a receipt names an offset");
    const bytes = body instanceof Uint8Array ? body : encoder.encode(canonicalJson(body));
    assert.deepEqual(this.bodies.get(offset) ?? bytes, bytes, `two receipts name ${offset}`);
    this.bodies.set(offset, bytes);
  }

  /** Checks that the log is one chain, holds every promised record, and holds no event twice. */
  async audit(api) {
    const answer = await api.fetch("GET", "batches", undefined, BINARY);
    assert.equal(answer.status, 200);
    const records = [];
    let hash = null;
    for (const reader = new Reader(await answer.bytes()); reader.remaining > 0;) {
      const batch = readSyncMessage(reader);
      validateSyncMessage(batch, NATIVE_HASH);
      assert.deepEqual(
        [batch.sequence_start, batch.previous_batch_hash],
        [records.length + 1, hash],
      );
      hash = batch.events_hash;
      for (const event of batch.events) records.push(decodeRecord(event));
    }
    for (const [offset, body] of this.bodies) {
      assert.deepEqual(records[offset - 1]?.body, body, `the record at ${offset} was acknowledged`);
    }
    const distinct = new Set(records.map(({ body }) => body.toBase64()));
    assert.equal(distinct.size, records.length, "a record was stored twice");
  }
}

/** Each kind of write: it prepares one, and returns the function that sends it. */
const WRITERS = [
  () => async (api, receipts) => {
    const envelope = await api.envelope();
    return async (api) =>
      receipts.add((await api.ok("POST", "/v1/events", envelope)).offset, envelope);
  },
  () => async (api, receipts) => {
    const envelopes = await Promise.all(Array.from({ length: 20 }, () => api.envelope()));
    return async (api) => {
      const { status, body, text } = await api.sendLines(envelopes);
      assert.equal(status, 200, text);
      envelopes.forEach((envelope, index) => receipts.add(body[index].offset, envelope));
    };
  },
  (dag, heads = []) => async (_, receipts) => {
    const first = await dag.commit(heads);
    const commits = [first, await dag.commit([first])];
    heads = commits.slice(1);
    const refresh = await dag.refresh(heads);
    return async (api) => {
      const { results } = await api.ok("POST", `${dag.path}/events`, joined(commits));
      commits.forEach(({ bytes }, index) => receipts.add(results[index].offset, bytes));
      receipts.add((await api.ok("POST", `${dag.path}/refresh`, refresh)).offset, refresh);
    };
  },
];

/** Writes envelopes, commits and refreshes side by side, each until its first failure. */
export async function writeUntilFailure(api, receipts: Receipts, most = 5000) {
  const dag = await createDag();
  const failures = await Promise.all(WRITERS.map(async (writer) => {
    const prepare = writer(dag);
    for (let round = 0; round < most; round++) {
      const send = await prepare(api, receipts);
      try {
        await send(api);
      } catch (error) {
        receipts.unanswered.push(send);
        return error;
      }
    }
    assert.fail("the writes never failed");
  }));
  return failures as Error[];
}

/** Audits a broker that has come back, then retries what was unanswered. */
export async function recover(api, receipts: Receipts) {
  await receipts.audit(api);
  for (const send of receipts.unanswered.splice(0)) await send(api);
}
