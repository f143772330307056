import assert from "node:assert/strict";
import { Connection } from "../../client/connection.ts";
import { jsonLines } from "../../client/ndjson.ts";
import { Refusal } from "../../protocol/errors.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { integration } from "../support/permissions.ts";

const credential = generateCredential("acme");

/** A server that plays a fault which a healthy broker will not show on demand. */
function peer(answer: (turn: number) => Response | Promise<Response>) {
  const requests: { url: string; headers: Headers }[] = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    requests.push({ url: request.url, headers: new Headers(request.headers) });
    return answer(requests.length);
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  return { url, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

function refuse(code, facts = {}) {
  const refusal = new Refusal(code, "No.", facts);
  return Response.json(refusal, { status: refusal.status });
}

integration("a busy broker is asked again, and a refusal is final", async () => {
  await using broker = peer((turn) => refuse(turn < 3 ? "overloaded" : "capability_missing"));
  const connection = new Connection({ url: `${broker.url}/behind/proxy`, credential });
  await assert.rejects(connection.json("GET", "keys"), { code: "capability_missing" });
  assert.equal(broker.requests.length, 3);
  assert.equal(broker.requests[0].url, `${broker.url}/behind/proxy/v1/tenants/acme/keys`);
});

integration("a Retry-After beyond the give-up time is not waited for", async () => {
  await using broker = peer(() =>
    new Response("", { status: 503, headers: { "Retry-After": "3600" } })
  );
  const connection = new Connection({ url: broker.url, credential });
  await assert.rejects(connection.json("GET", "me"), { name: "ConnectionError" });
  assert.equal(broker.requests.length, 1);
});

integration("an answer that stalls half-way is asked for again", async () => {
  await using broker = peer((turn) =>
    turn > 1 ? Response.json({ whole: true }) : new Response(
      new ReadableStream({ start: (body) => body.enqueue(new TextEncoder().encode("{")) }),
    )
  );
  const connection = new Connection({ url: broker.url, credential, timeoutMs: 200 });
  assert.deepEqual(await connection.json("GET", "me"), { whole: true });
});

integration("aborting ends the retries", async () => {
  const controller = new AbortController();
  await using broker = peer((turn) => {
    if (turn === 2) controller.abort(new Error("enough"));
    return refuse("unavailable");
  });
  const connection = new Connection({ url: broker.url, credential, giveUpMs: Infinity });
  await assert.rejects(connection.json("GET", "me", { signal: controller.signal }), /enough/);
});

integration("a write goes straight to the leader that a follower names, and stays", async () => {
  await using leader = peer(() => Response.json({}));
  await using other = peer(() => refuse("not_leader"));
  await using follower = peer(() => refuse("not_leader", { leader: leader.url }));
  const connection = new Connection({ url: [follower.url, other.url, leader.url], credential });
  await connection.json("POST", "x");
  await connection.json("POST", "x");
  assert.deepEqual([follower, other, leader].map(({ requests }) => requests.length), [1, 0, 2]);
});

integration("no request goes to a URL that the user did not give", async () => {
  await using stranger = peer(() => Response.json({}));
  await using broker = peer((turn) =>
    turn === 1 ? refuse("not_leader", { leader: stranger.url }) : Response.redirect(stranger.url)
  );
  const connection = new Connection({ url: broker.url, credential });
  await assert.rejects(connection.json("POST", "x"), { code: "not_leader" });
  await assert.rejects(connection.json("GET", "me"), /HTTP 302/);
  assert.equal(stranger.requests.length, 0);
});

integration("a broker at an older epoch than one seen is refused", async () => {
  await using broker = peer((turn) =>
    Response.json({}, { headers: { "Countersign-Epoch": turn === 1 ? "2" : "1" } })
  );
  const connection = new Connection({ url: broker.url, credential });
  await connection.json("GET", "me");
  await assert.rejects(connection.json("GET", "me"), { code: "not_leader", message: /epoch 1/ });
  assert.equal(broker.requests[1].headers.get("Countersign-Epoch"), "2");
});

integration("requests that meet an expiry together share one renewal", async () => {
  let asked = 0;
  await using broker = peer(() => asked < 2 ? refuse("delegation_expired") : Response.json({}));
  const connection = new Connection({ url: broker.url, credential: () => (asked++, credential) });
  await Promise.all(Array.from({ length: 5 }, () => connection.json("GET", "me")));
  assert.equal(asked, 2);
});

Deno.test("NDJSON is read whole, wherever the network splits it", async () => {
  const bytes = new TextEncoder().encode('{"a":"é😀"}\r\n\n[1]\n2');
  const body = new Blob([bytes]).stream().pipeThrough(
    new TransformStream({
      transform: (chunk, out) => chunk.forEach((byte) => out.enqueue(Uint8Array.of(byte))),
    }),
  );
  assert.deepEqual(await Array.fromAsync(jsonLines(new Response(body))), [{ a: "é😀" }, [1], 2]);
});
