import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { type Credential, generateCredential } from "../../protocol/keys/credential.ts";
import { decodeFrames, encodeFrame, MAGIC } from "../../protocol/log/archive.ts";
import {
  createSyncMessage,
  decodeRecord,
  decodeSyncMessage,
  encodeSyncMessage,
} from "../../protocol/log/mod.ts";
import { blockFromContent, idText, sealObject } from "../../protocol/topic/mod.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { createDag, joined, randomBytes } from "../support/dag.ts";

export const QUIET = { info() {}, warn() {}, error() {} };
export const CONSUMER = "workspaces/ops/consumers/c";

/** The first result that is truthy. */
export async function until(look, what = String(look)) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(20)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`Gave up waiting for ${what}`);
}

export async function startLeader(options = {}) {
  const broker = await startBroker({ log: QUIET, ...options });
  return Object.assign(broker, { root: await Api.of(broker) });
}

/** A credential that can only replicate, as `delegate` would save it. */
export async function replicator(root, key = generateCredential("acme")) {
  const { delegation } = await root.offer(["log.replicate"], {}, key);
  const delegation_chain = [delegation.delegation_id];
  return { ...key, delegation_chain, root_public_key: root.signer.publicKey };
}

/** A follower of `url`, by default the leader's. Its `root` is the leader's root key. */
export async function startFollower(leader, options: Record<string, unknown> = {}) {
  const url = options.url as string ?? leader.url;
  const credential = options.credential as Credential ?? await replicator(leader.root);
  // The root that `startBroker` makes up must not be one of the followed tenant's.
  const own = { log: QUIET, tenant: "spare", follow: { url, credential } };
  const broker = await startBroker({ ...own, ...options });
  return Object.assign(broker, { root: new Api(broker.url, leader.root.signer) });
}

/** A broker's status; `undefined` while it knows nothing of the tenant. */
export async function statusOf({ root }) {
  const { status, body } = await root.call("GET", "status");
  return status === 200 ? body : undefined;
}

/** Resolves once both hold the same log, and the leader has no audit events left to write. */
export async function inStep(leader, follower) {
  await leader.service?.broker.auditor.flush();
  await until(async () => {
    const [own, copy] = [await statusOf(leader), await statusOf(follower)];
    return own.events_hash === copy?.events_hash;
  });
}

export async function promote(root, status?) {
  const { epoch, node_key_id, offset, events_hash } = status ?? await root.ok("GET", "status");
  const fields = { epoch: epoch + 1, node_key_id, offset, events_hash };
  return await root.call("POST", "epochs", await root.statement("epoch", fields));
}

/** A file of several blocks, ready to upload. */
export function createFile() {
  const { id, blocks } = sealObject(randomBytes(10_000), randomBytes());
  const bytes = joined(blocks.map(({ content }) => ({ bytes: blockFromContent(content) })));
  return { id: idText(id), ids: blocks.map(({ id }) => idText(id)), bytes };
}

/** Writes every kind of record that a client can cause. Returns what a reader might ask for. */
export async function fill(root) {
  const user = await root.delegate(["thread.write", "topic.write", "topic.refresh"]);
  await root.ok("PUT", CONSUMER, { subject: root.subject("thread.>") });
  const offsets = [await user.say("one"), await root.say("é".repeat(9000)), await user.say("3")];
  const [dag, dropped, live] = [await createDag(), createFile(), createFile()];
  for (const { bytes } of [dropped, live]) await user.ok("POST", "workspaces/ops/blocks", bytes);
  const a = await dag.commit([], [dropped.id]);
  const b = await dag.commit([a]);
  const head = await dag.commit([b], [live.id]);
  await user.ok("POST", `${dag.path}/events`, joined([a, await dag.certificate(), b, head]));
  await user.ok("POST", `${dag.path}/refresh`, await dag.refresh([head]));
  await root.ok("POST", `${CONSUMER}/pull`, {});
  await root.ok("POST", `${CONSUMER}/ack`, { offsets });
  await root.revoke(user);
  return { user, dag, dropped, live, hidden: [a, b], head, offsets };
}

/** What readers can learn of a tenant that {@link fill} wrote to. */
export async function readable(root, { dag, live }) {
  const { nodes: _, ...keys } = await root.ok("GET", "keys");
  return {
    keys,
    events: await root.ok("GET", "workspaces/ops/events?meta=1"),
    topics: await root.ok("GET", "workspaces/ops/topics"),
    topic: await root.ok("GET", dag.path),
    sync: await root.ok("POST", `${dag.path}/sync`, { known_heads: [] }),
    file: await root.ok("POST", "workspaces/ops/blocks/get", {
      ids: [live.id],
      include_children: true,
    }),
  };
}

export async function exportOf(root, query = "") {
  const { status, bytes, text } = await root.call("GET", `export${query}`);
  assert.equal(status, 200, text);
  return bytes;
}

export const framesOf = (bytes) => Array.fromAsync(decodeFrames(ReadableStream.from([bytes])));
export const fileOf = (frames) => Buffer.concat([MAGIC, ...frames.map(({ bytes }) => bytes)]);

/** An export without a snapshot, taken apart. */
export async function unpack(bytes) {
  const [first, ...rest] = await framesOf(bytes);
  return { checkpoint: first.label, batches: rest.map(({ data }) => decodeSyncMessage(data)) };
}

export function pack(checkpoint, batches) {
  const frames = batches.map((batch) => encodeFrame({ kind: "batch" }, encodeSyncMessage(batch)));
  return Buffer.concat([MAGIC, encodeFrame(checkpoint), ...frames]);
}

/** The batches with offsets and hashes made afresh, as a node that rewrites history would. */
export function rehash(batches) {
  let previous = { sequence_end: 0, events_hash: null };
  return batches.filter(({ events }) => events.length > 0).map((batch) =>
    previous = createSyncMessage({
      ...batch,
      sequence_start: previous.sequence_end + 1,
      sequence_end: previous.sequence_end + batch.events.length,
      previous_batch_hash: previous.events_hash,
    }, batch.events)
  );
}

export const batchAt = (batches, offset) =>
  batches.find(({ sequence_end }) => sequence_end >= offset);

export const kindsOf = (batches) =>
  batches.flatMap(({ events }) => events.map((event) => decodeRecord(event).kind));

/** A passive broker on a scratch store, as `verify` and `restore` use. */
export async function openChecker(trust) {
  // Loaded late, since these need permissions that a bare `deno test` lacks.
  const { Broker } = await import("../../actors/broker.ts");
  const { load } = await import("../../cli/log/load.ts");
  const { openStore } = await import("../../store/open.ts");
  const data = await Deno.makeTempDir({ prefix: "countersign-test-" });
  const options = { ...trust, passive: true, verifiers: 1, log: QUIET };
  const broker = await Broker.open(await openStore({ data }), options);
  const restore = async (files, saved?) => {
    const inputs = files.map((bytes) => ({ name: "file", chunks: ReadableStream.from([bytes]) }));
    return (await load(broker, inputs, "Checking", saved))[0];
  };
  return {
    broker,
    data,
    restore,
    /** Checks one file from the start. */
    async verify(bytes, saved?) {
      await broker.roles.erase("acme");
      return await restore([bytes], saved);
    },
    async [Symbol.asyncDispose]() {
      await broker.close();
      await Deno.remove(data, { recursive: true });
    },
  };
}

export const trustOf = ({ credential }) => ({
  roots: [{ tenant: "acme", publicKey: credential.x }],
});

export async function assertFault(promise, offset, pattern) {
  const error = await promise.then(() => assert.fail(`No fault at ${offset}`), (error) => error);
  assert.equal(error.facts?.offset, offset, error.stack);
  assert.match(error.message, pattern);
}
