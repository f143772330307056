import assert from "node:assert/strict";
import { blockFromContent, idText, inspectEvent, sealObject } from "../../protocol/topic/mod.ts";
import { Api, assertRefused } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { BINARY, createDag, joined, randomBytes } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";

const BLOCKS = "workspaces/ops/blocks";
const ids = (events) => events.map(({ id }) => id);

async function setUp(broker) {
  const [root, dag] = [await Api.of(broker), await createDag()];
  const push = (...events) => root.call("POST", `${dag.path}/events`, joined(events));
  const sync = async (known = [], targets = []) =>
    (await root.ok("POST", `${dag.path}/sync`, {
      known_heads: ids(known),
      target_heads: ids(targets),
    }))
      .map(({ commit_id }) => commit_id);
  return { root, dag, push, sync };
}

integration(
  "events sync back byte for byte after a restart, and a retry changes nothing",
  async () => {
    await using broker = await startBroker();
    const { root, dag, push } = await setUp(broker);
    assert.deepEqual(await root.ok("GET", dag.path), { heads: [], commits: 0 });
    const a = await dag.commit();
    const [b, c] = [await dag.commit([a]), await dag.commit([a])];
    const first = (await push(a, b, c, b)).body;
    assert.deepEqual(first.results.map(({ duplicate }) => duplicate), [false, false, false, true]);
    assert.deepEqual(first.heads, ids([b, c]));

    await broker.restart();
    assert.deepEqual((await push(a)).body, {
      results: [{ ...first.results[0], duplicate: true }],
      heads: first.heads,
    });
    assert.deepEqual(
      (await root.call("POST", `${dag.path}/sync`, {}, BINARY)).bytes,
      joined([a, b, c]),
    );
    assert.deepEqual(
      (await root.call("GET", `${dag.path}/commits/${b.id}`, undefined, BINARY)).bytes,
      b.bytes,
    );
    assert.deepEqual(await root.ok("GET", "workspaces/ops/topics"), {
      topics: [{ topic: dag.id, commits: 3, bytes: joined([a, b, c]).length }],
      next: null,
    });
  },
);

integration("a bad event gets its code, and takes its whole request with it", async () => {
  await using broker = await startBroker();
  const { root, dag, push, sync } = await setUp(broker);
  const [good, absent, file] = [await dag.commit(), await dag.commit(), idText(randomBytes())];
  const flipped = (at) => ({ bytes: absent.bytes.with(at, absent.bytes.at(at) ^ 1) });

  const orphan = await push(good, await dag.commit([absent, good]));
  assertRefused(orphan, 409, "missing_parents");
  assert.deepEqual(orphan.body.missing, [absent.id]);
  const fileless = await push(good, await dag.commit([], [file]));
  assertRefused(fileless, 409, "missing_blocks");
  assert.deepEqual(fileless.body.missing, [file]);
  assertRefused(await push(good, flipped(-10)), 401, "invalid_signature");
  assertRefused(await push(good, flipped(-80)), 401, "invalid_signature");
  assertRefused(await push(good, { bytes: absent.bytes.subarray(0, -1) }), 400, "malformed_event");
  assertRefused(await push(good, await (await createDag()).commit()), 400, "malformed_event");
  const twins = await dag.republish([good, absent]);
  assertRefused(await push(...twins), 409, "sequence_reused");
  assert.deepEqual(await sync(), []);

  await push(twins[0]);
  assertRefused(await push(twins[1]), 409, "sequence_reused");
  assertRefused(await push(good), 409, "event_conflict");
  assertRefused(
    await root.call("POST", `${dag.path}/sync`, { target_heads: [absent.id] }),
    409,
    "missing_parents",
  );
  assertRefused(
    await root.call("POST", `${dag.path}/sync`, { known_heads: Array(10_001).fill(good.id) }),
    413,
    "too_large",
  );
  assertRefused(await root.call("GET", `${dag.path}/commits/${absent.id}`), 404, "not_found");
});

integration(
  "blocks are stored once, in their workspace, and come back with their children",
  async () => {
    await using broker = await startBroker();
    const { root, dag, push } = await setUp(broker);
    const file = sealObject(randomBytes(60_000), randomBytes(), { blockSize: 16_384 });
    const blocks = file.blocks.map(({ id, content }) => ({
      id: idText(id),
      bytes: blockFromContent(content),
    }));
    const [top] = ids(blocks);
    assert.deepEqual(await root.ok("POST", BLOCKS, joined(blocks)), { ids: ids(blocks) });
    const { usage } = await root.ok("GET", "keys");
    await root.ok("POST", BLOCKS, joined(blocks));
    assert.deepEqual((await root.ok("GET", "keys")).usage, usage);

    assert.deepEqual(await root.ok("POST", `${BLOCKS}/exist`, { ids: [top, dag.id] }), {
      found: [top],
      missing: [dag.id],
    });
    assert.deepEqual(
      (await root.ok("POST", "workspaces/hr/blocks/exist", { ids: [top] })).found,
      [],
    );
    assert.deepEqual(ids(await root.ok("POST", `${BLOCKS}/get`, { ids: [top] })), [top]);
    const tree = await root.call(
      "POST",
      `${BLOCKS}/get`,
      { ids: [top], include_children: true },
      BINARY,
    );
    assert.deepEqual(tree.bytes, joined(blocks));
    assertRefused(
      await root.call("POST", `${BLOCKS}/get`, { ids: [dag.id] }),
      409,
      "missing_blocks",
    );
    assert.equal((await push(await dag.commit([], [top]))).status, 200);
  },
);

integration("a limit on topics governs topic routes", async () => {
  await using broker = await startBroker();
  const { root, dag, push } = await setUp(broker);
  await push(await dag.commit());
  const own = await createDag();
  const user = await root.delegate(["topic.read", "topic.write", "topic.list"], {
    topics: [own.id],
    max_bytes: 1000,
  });
  await user.ok("POST", `${own.path}/events`, joined([await own.commit()]));
  assertRefused(
    await user.call("POST", `${own.path}/events`, joined([await own.commit(), await own.commit()])),
    403,
    "quota_exceeded",
  );
  assertRefused(
    await user.call("POST", `${dag.path}/events`, joined([await dag.commit()])),
    403,
    "subject_authorisation",
  );
  assertRefused(await user.call("POST", `${dag.path}/sync`, {}), 403, "subject_authorisation");
  assertRefused(
    await user.call("POST", "subscribe", { topics: [{ workspace: "ops", topic: dag.id }] }),
    403,
    "subject_authorisation",
  );
  assert.deepEqual(
    (await user.ok("GET", "workspaces/ops/topics")).topics.map(({ topic }) => topic),
    [own.id],
  );
});

integration("a certificate refresh keeps its place, and is never a head or a parent", async () => {
  await using broker = await startBroker();
  const { dag, push, sync } = await setUp(broker);
  const [a, first] = [await dag.commit(), await dag.certificate()];
  const [b, second] = [await dag.commit([a]), await dag.certificate()];
  assert.deepEqual((await push(a, first, b, second)).body.heads, [b.id]);
  assert.deepEqual(await sync(), ids([a, first, b, second]));
  assert.deepEqual(await sync([b, first]), [second.id]);
  assert.deepEqual(await sync([second]), ids([a, b]));
  assertRefused(await push(await dag.commit([first])), 409, "missing_parents");
});

integration(
  "what a refresh hides stays valid as a parent, a known head and a duplicate",
  async () => {
    await using broker = await startBroker();
    const { root, dag, push, sync } = await setUp(broker);
    const refresh = async (heads, fields?) =>
      await root.call("POST", `${dag.path}/refresh`, await dag.refresh(heads, fields));
    const a = await dag.commit();
    const [b, concurrent] = [await dag.commit([a]), await dag.commit([a])];
    const snapshot = await dag.commit([b]);
    await push(a, b, concurrent, snapshot);

    const forged = { ...await dag.refresh([b]), heads: [snapshot.id] };
    assertRefused(await root.call("POST", `${dag.path}/refresh`, forged), 401, "invalid_signature");
    assertRefused(await refresh([snapshot], { workspace_id: "hr" }), 400, "bad_request");
    assertRefused(await refresh([await dag.commit()]), 409, "missing_parents");
    assert.deepEqual([(await refresh([snapshot])).status, (await refresh([b])).status], [201, 200]);
    const heads = ids([concurrent, snapshot]);
    assert.deepEqual(await root.ok("GET", dag.path), {
      heads,
      commits: 2,
      refresh: await dag.refresh([snapshot]),
    });
    assertRefused(await root.call("GET", `${dag.path}/commits/${b.id}`), 410, "offset_gone");

    const offline = await dag.commit([b]);
    assert.deepEqual((await push(b, offline)).body.results.map(({ duplicate }) => duplicate), [
      true,
      false,
    ]);
    assert.deepEqual(await sync([a]), ids([concurrent, snapshot, offline]));
  },
);

integration("a live topic has no gap between catching up and following", async () => {
  await using broker = await startBroker();
  const { root, dag, push } = await setUp(broker);
  const events = [];
  const readers = [];
  const last = Promise.withResolvers<string>();
  for (let index = 0; index < 20; index++) {
    const known = events.slice(0, 1);
    readers.push((async () => {
      await using live = await root.subscribe({
        topics: [{ workspace: "ops", topic: dag.id, known_heads: ids(known) }],
      });
      const seen = [];
      for (let line; (line = await live.next()).heads?.[0] !== await last.promise;) {
        seen.push(...line.events ?? []);
      }
      return { seen, from: known.length };
    })());
    events.push(
      index === 10
        ? await dag.certificate()
        : await dag.commit(events.slice(index === 11 ? -2 : -1).slice(0, 1)),
    );
    await push(events.at(-1));
  }
  last.resolve(events.at(-1).id);
  for (const { seen, from } of await Promise.all(readers)) {
    assert.deepEqual(
      seen.map((text) => Uint8Array.fromBase64(text, { alphabet: "base64url" })),
      events.slice(from).map(({ bytes }) => bytes),
    );
  }
});

integration("a long sync gives the same bytes however its events and blocks lie", async () => {
  await using broker = await startBroker();
  const { root, dag, push } = await setUp(broker);
  const events = [];
  while (events.length < 600) events.push(await dag.commit(events.slice(-1)));
  // Some blocks are stored before their events, and some events lie apart from their neighbours.
  const early = inspectEvent(events[7].bytes).blocks.map(({ content }) =>
    blockFromContent(content)
  );
  for (const block of early) await root.ok("POST", BLOCKS, block);
  for (const [from, to] of [[0, 3], [3, 4], [4, 590], [590, 600]]) {
    assert.equal((await push(...events.slice(from, to))).status, 200);
    await root.say("in between");
  }
  const { bytes } = await root.call("POST", `${dag.path}/sync`, {}, BINARY);
  assert.deepEqual(bytes, joined(events));
});
