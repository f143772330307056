import assert from "node:assert/strict";
import { Api, assertRefused, inMs, textsOf } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { integration } from "../support/permissions.ts";

const EVENTS = "workspaces/ops/events";
const numbered = (count) => Array.from({ length: count }, (_, index) => String(index));

async function sayAll(api, texts, threadOf = (_index) => "t1") {
  const lines = texts.map((text, index) =>
    api.envelope({ payload: { role: "human", text }, thread_id: threadOf(index) })
  );
  return (await api.sendLines(await Promise.all(lines))).body.map(({ offset }) => offset);
}

integration("pages join up, and only the last says that it is up to date", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const texts = numbered(1100);
  const offsets = await sayAll(root, texts, (index) => `t${index % 3}`);
  const first = await root.call("GET", EVENTS);
  const cursor = first.headers.get("stream-next-offset");
  const second = await root.call("GET", `${EVENTS}?offset=${cursor}`);
  assert.deepEqual(textsOf([...first.body, ...second.body]), texts);
  assert.deepEqual([first, second].map(({ headers }) => headers.get("stream-up-to-date")), [
    null,
    "true",
  ]);
  assert.ok(cursor < second.headers.get("stream-next-offset"));

  const subject = root.subject("thread.t1.>");
  assert.deepEqual(await root.texts({ subject }), texts.filter((_, index) => index % 3 === 1));
  assert.deepEqual(await root.texts({ subject, last: 2 }), ["1096", "1099"]);
  assert.deepEqual(await root.texts({ subject, last: 2, before: offsets[7] }), ["1", "4"]);
  assert.deepEqual(await root.texts({ subject: "*.*.*.*.*.*.*.t2.event.chat.*", last: 1 }), [
    "1097",
  ]);
  const two = await root.delegate(["event.read"], {
    subjects: [subject, root.subject("thread.t2.>")],
  });
  assert.deepEqual(await two.texts(), texts.filter((_, index) => index % 3 > 0));

  const [item] = await root.ok("GET", `${EVENTS}?meta=1&last=1`);
  assert.deepEqual(
    [item.offset, item.subject],
    [offsets.at(-1), root.subject("thread.t1.event.chat.message")],
  );
  assert.deepEqual(await root.ok("GET", "workspaces/ops/threads?limit=2"), {
    threads: [
      { thread_id: "t0", offset: offsets[1098] },
      { thread_id: "t1", offset: offsets[1099] },
    ],
    next: "t1",
  });
});

integration(
  "a page that was made ahead goes only to a reader who would get just that",
  async () => {
    await using broker = await startBroker();
    const root = await Api.of(broker);
    const limited = await root.delegate(["event.read"], {
      subjects: [root.subject("thread.t1.>")],
    });
    const texts = numbered(1100);
    const offsets = await sayAll(root, texts, (index) => `t${index % 2}`);
    const rest = texts.slice(1000);
    const afterFirstPage = async (reader, query = {}, meanwhile?) => {
      const { headers } = await root.call("GET", `${EVENTS}?offset=${offsets[0] - 1}`);
      await meanwhile?.();
      return await reader.texts({ offset: headers.get("stream-next-offset"), ...query });
    };
    assert.deepEqual(await afterFirstPage(root, { before: offsets[1003] }), rest.slice(0, 3));
    assert.deepEqual(await afterFirstPage(limited), rest.filter((_, index) => index % 2 === 1));
    assert.deepEqual(await afterFirstPage(root), rest);
    assert.deepEqual(await afterFirstPage(root, {}, () => root.say("late")), [...rest, "late"]);
  },
);

integration("one request that is passed twice at once gets two answers", async () => {
  await using broker = await startBroker();
  const request = new Request(`${broker.url}/v1/registry`);
  const [a, b] = await Promise.all([broker.service.fetch(request), broker.service.fetch(request)]);
  assert.deepEqual([a.status, b.status], [200, 200]);
  assert.equal(await a.text(), await b.text());
});

integration("a filtered cursor moves past events that do not match", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const offset = await root.say("elsewhere");
  const { body, headers } = await root.call(
    "GET",
    `${EVENTS}?subject=${root.subject("thread.quiet.>")}`,
  );
  assert.deepEqual(body, []);
  assert.ok(parseInt(headers.get("stream-next-offset")) >= offset);
});

integration("a faulty read names the parameter", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  for (
    const query of [
      "offset=x",
      "offset=999999",
      "subject=a.>.b",
      "subject=a'b",
      "last=0",
      "live=ws",
    ]
  ) {
    const answer = await root.call("GET", `${EVENTS}?${query}`);
    assertRefused(answer, 400, "bad_request");
    assert.match(answer.body.detail, new RegExp(query.split("=")[0]));
  }
  assertRefused(await root.call("GET", "workspaces/Ops/events"), 422, "bad_identifier");
  assertRefused(
    await root.call("GET", EVENTS, undefined, { authorization: "" }),
    401,
    "unauthenticated",
  );
  assertRefused(await root.call("GET", "/%zz"), 404, "not_found");
  assertRefused(await root.call("DELETE", EVENTS), 405, "method_not_allowed");
});

for (const live of ["long-poll", "sse"] as const) {
  integration(`the Durable Streams client catches up and follows by ${live}`, async () => {
    const { stream } = await import("@durable-streams/client");
    await using broker = await startBroker();
    const root = await Api.of(broker);
    await root.say("before");
    const response = await stream({
      url: `${broker.url}/v1/tenants/acme/${EVENTS}`,
      headers: { authorization: `Bearer ${await root.signer.token()}` },
      live,
    });
    const seen = [];
    for await (const envelope of response.jsonStream()) {
      if (seen.push(envelope) === 3) break;
      await root.say(`line\nbreak ${seen.length}`);
    }
    response.cancel();
    assert.deepEqual(textsOf(seen), ["before", "line\nbreak 1", "line\nbreak 2"]);
  });
}

integration(
  "server-sent events start at once, uncompressed, and browsers may read the headers",
  async () => {
    await using broker = await startBroker({ cors: ["https://app.example"] });
    const root = await Api.of(broker);
    const origin = "https://app.example";
    const response = await root.fetch("GET", `${EVENTS}?live=sse&offset=now`, undefined, {
      "accept-encoding": "gzip",
      origin,
    });
    const reader = response.body.getReader();
    assert.match(
      new TextDecoder().decode((await reader.read()).value),
      /^event: control\n.*"upToDate":true/,
    );
    await reader.cancel();
    assert.equal(response.headers.get("content-encoding"), null);
    assert.match(
      response.headers.get("access-control-expose-headers"),
      /Stream-Next-Offset.*Stream-Up-To-Date/,
    );
    assert.equal((await root.call("OPTIONS", EVENTS, undefined, { origin })).status, 204);
    const other = await root.call("HEAD", EVENTS, undefined, { origin: "https://other.example" });
    assert.equal(other.headers.get("access-control-allow-origin"), null);
    assert.match(other.headers.get("stream-next-offset"), /^\d{16}_/);
  },
);

integration("resuming from every offset, under writes, gives each event once", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const texts = numbered(40);
  const readers = [];
  for (const [index, text] of texts.entries()) {
    const offset = await root.say(text);
    readers.push((async () => {
      await using live = await root.subscribe({ subjects: [{ workspace: "ops", offset }] });
      const seen = [];
      while (seen.at(-1) !== "end") seen.push(...textsOf((await live.next()).items));
      assert.deepEqual(seen, [...texts.slice(index + 1), "end"]);
    })());
  }
  await root.say("end");
  await Promise.all(readers);
});

integration("a reader that stalls holds up no one, and misses nothing", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  await using stalled = await root.subscribe({ subjects: [{ workspace: "ops" }] });
  const texts = numbered(24).map((text) => text.padEnd(1_000_000));
  for (const text of texts) await root.say(text);
  const seen = [];
  while (seen.length < texts.length) seen.push(...textsOf((await stalled.next()).items));
  assert.deepEqual(seen, texts);
});

integration(
  "one stream carries many subscriptions, and a refusal names the one at fault",
  async () => {
    await using broker = await startBroker();
    const root = await Api.of(broker);
    const subjects = numbered(50).map((id) => ({
      id,
      workspace: "ops",
      subject: root.subject(`thread.t${id}.>`),
    }));
    await using live = await root.subscribe({ subjects });
    for (const _ of subjects) assert.equal((await live.next()).up_to_date, true);
    await root.say("for 17", { thread_id: "t17" });
    const { id, items } = await live.next();
    assert.deepEqual([id, textsOf(items)], ["17", ["for 17"]]);

    const narrow = await root.delegate(["event.read"], { subjects: [subjects[0].subject] });
    const refused = await narrow.call("POST", "subscribe", { subjects });
    assertRefused(refused, 403, "subject_authorisation");
    assert.equal(refused.body.id, "1");
  },
);

integration("revocation, expiry and shutdown each end an open stream", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const lead = await root.delegate(["key.delegate", "event.read"]);
  const child = await lead.delegate(["event.read"]);
  const brief = await root.delegate(["event.read"], { expires_at: inMs(2000) });
  const streams = await Promise.all(
    [brief, child, root].map((api) => api.subscribe({ subjects: [{ workspace: "quiet" }] })),
  );
  for (const live of streams) await live.next();
  const poll = child.call("GET", "workspaces/quiet/events?live=long-poll");
  const sse = await child.fetch("GET", "workspaces/quiet/events?live=sse");

  await root.revoke(lead);
  assertRefused(await poll, 401, "key_compromised");
  assert.match(await sse.text(), /event: error\n.*key_compromised.*\n\n$/);
  assert.equal((await streams[1].next()).code, "key_compromised");
  assert.equal((await streams[0].next()).code, "delegation_expired");
  await broker.stop();
  assert.equal((await streams[2].next()).code, "unavailable");
  for (const live of streams) assert.equal(await live.next(), undefined);
});

integration("a whole workspace reads the same whether or not the store splices it", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const stretches = [
    { count: 350, text: "é💥" },
    { count: 1, text: "large".padEnd(9000) },
    { count: 250, text: "elsewhere", workspace_id: "other" },
    { count: 700, text: "near the limit".padEnd(7000) },
    { count: 1300, text: "small" },
  ];
  const expected = [];
  for (const { count, text, ...fields } of stretches) {
    const texts = numbered(count).map((number) => `${number} ${text}`);
    await root.sendLines(
      await Promise.all(
        texts.map((text) => root.envelope({ payload: { role: "human", text }, ...fields })),
      ),
    );
    if (!fields.workspace_id) expected.push(...texts);
  }

  const pagesOf = async (query) => {
    const pages = [];
    for (let offset = "-1", done = false; !done;) {
      const { body, headers } = await root.call("GET", `${EVENTS}?offset=${offset}${query}`);
      [offset, done] = [headers.get("stream-next-offset"), headers.has("stream-up-to-date")];
      pages.push({ offset, texts: textsOf(body) });
    }
    return pages;
  };
  const pages = await pagesOf("");
  assert.deepEqual(pages.flatMap(({ texts }) => texts), expected);
  assert.deepEqual(pages, await pagesOf("&meta=1"));
  const agent = await root.delegate(["event.read"], { agents: ["a1"] });
  await root.sendLines(
    await Promise.all(numbered(200).map(() => root.envelope({ source_agent_id: "a2" }))),
  );
  assert.deepEqual(await agent.texts({ offset: pages.at(-1).offset }), []);
});
