// Mutants against a running broker, signed afresh so that they reach the actors and the store.
import assert from "node:assert/strict";
import { z } from "zod";
import { ROUTES } from "../../http/routes/mod.ts";
import { REFUSAL_STATUS } from "../../protocol/errors.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { LONG, Random, SEED } from "../faults/campaign.ts";
import { createScene } from "../matrix/scene.ts";
import { inMs } from "../support/api.ts";
import { readChain } from "../support/chain.ts";
import { integration } from "../support/permissions.ts";
import { mutateBytes, mutateDocument, mutateJson, mutateText, ODD_TEXTS } from "./mutate.ts";

/** Runs `attempt` many times. A 5xx would have clients send the same input for ever. */
function fuzz(
  name: string,
  attempt: (scene, random: Random) => Promise<[unknown, { status; text }]>,
) {
  integration(`mutants of ${name} are taken or refused, and break nothing`, async () => {
    const errors = [];
    const log = { info() {}, warn() {}, error: (...entry) => errors.push(entry) };
    await using scene = await createScene({ log });
    await scene.reset();
    const random = new Random();
    const statuses = new Set();
    for (let round = 0; round < (LONG ? 20_000 : 700); round++) {
      const [input, { status, text }] = await attempt(scene, random);
      const place = `SEED=${SEED}, round ${round}: ${
        Deno.inspect([input, errors], { depth: 9 })
      } ${text}`;
      assert.ok(status < 500 && errors.length === 0, place);
      if (status >= 400 && text) assert.equal(REFUSAL_STATUS[JSON.parse(text).code], status, place);
      statuses.add(Math.floor(status / 100));
    }
    assert.deepEqual(statuses, new Set([2, 4]));
    await scene.broker.service.broker.auditor.flush();
    assert.deepEqual(errors, []);
    await readChain(scene.root);
  });
}

const fieldsOf = (shape) => shape instanceof z.ZodObject ? Object.keys(shape.shape) : [];

fuzz("paths, queries and bodies", async (scene, random) => {
  const route = random.pick(ROUTES);
  const changes: Record<string, unknown> = {};
  const names = Array.from(route.path.matchAll(/:([^/]+)/g), ([, name]) => name);
  let sample = scene.bodies[route.path.split("/").at(-1)] ?? {};
  if (sample.subjects) {
    sample = {
      subjects: [{ id: "a", workspace: "ops", subject: ">", offset: "1_1", last: 1 }],
      topics: [{ workspace: "ops", topic: scene.dag.id, known_heads: [scene.commit.id] }],
    };
  }
  if (names.length > 0 && random.below(4) === 0) {
    const name = random.pick(names);
    const text = random.pick([...ODD_TEXTS, mutateText(random, scene.params[name])]);
    changes[name] = random.pick([encodeURIComponent(text), "%zz", "%ff"]);
  } else if (fieldsOf(route.query).length > 0) {
    const query = [1, 2].map(() => [random.pick(fieldsOf(route.query)), random.pick(ODD_TEXTS)]);
    changes.query = `?${new URLSearchParams(query)}`;
  } else if (sample instanceof Uint8Array && route.body) {
    changes.body = mutateBytes(random, sample);
  } else if (route.body) {
    // A pull that waits would only use up the time.
    const fields = fieldsOf(route.body).filter((name) => name !== "wait_ms");
    changes.body = random.below(2)
      ? mutateDocument(random, sample)
      : mutateJson(random, sample, fields);
  }
  if (route.method === "DELETE" || random.below(20) === 0) await scene.reset().catch(() => {});
  return [
    [route.path, changes],
    await scene.request(route, await scene.root.signer.token(), changes),
  ];
});

const OPTIONAL = [
  "expires_at",
  "source_agent_id",
  "source_conductor_id",
  "conductor_epoch",
  "causation_id",
  "agent_id",
];

fuzz("signed envelopes", async ({ root }, random) => {
  const interaction_id = `q${random.below(20)}`;
  const { signature: _, ...envelope } = await root.envelope(random.pick([
    {},
    { source_conductor_id: "c1", conductor_epoch: random.below(9), expires_at: inMs(60_000) },
    {
      event_type: "question.requested",
      payload: { interaction_id, agent_id: "a1", question: "?", on_timeout: "deny" },
    },
  ]));
  const signed = await root.signer.sign(mutateJson(random, envelope, OPTIONAL));
  return [signed, await root.send(signed)];
});

fuzz("signed statements", async ({ root, dag }, random) => {
  const enrolment = { trust_domain: "tenant", public_key: generateCredential("acme").x };
  const [kind, fields] = random.pick<[string, object]>([
    ["root", enrolment],
    ["revocation", { delegation_id: `d${random.below(500)}`, reason: "lost" }],
    ["delegation", {
      ...enrolment,
      delegation_id: `d${random.below(500)}`,
      capabilities: ["thread.write"],
      expires_at: inMs(60_000),
      workspaces: ["ops"],
      subjects: [root.subject(">")],
      topics: [dag.id],
      agents: ["a1"],
      max_bytes: 1000,
    }],
  ]);
  const signed = await root.signer.sign(mutateJson(random, { kind, tenant_id: "acme", ...fields }));
  return [signed, await root.call("POST", `${kind}s`, signed)];
});
