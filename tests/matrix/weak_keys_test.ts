import assert from "node:assert/strict";
import { base64url } from "../../protocol/keys/key_id.ts";
import { decodeEvent, encodeEvent, idText } from "../../protocol/topic/mod.ts";
import { Api, assertRefused } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { createDag } from "../support/dag.ts";
import { integration } from "../support/permissions.ts";

// The neutral point as a key. With it for R and zero for S, the equation holds for any message.
const NEUTRAL = Uint8Array.of(1, ...new Uint8Array(31));
const UNIVERSAL_SIGNATURE = Uint8Array.of(...NEUTRAL, ...new Uint8Array(32));

integration("a key for which anyone can sign is no delegate, root or topic", async () => {
  await using broker = await startBroker();
  const root = await Api.of(broker);
  const public_key = base64url(NEUTRAL);
  const statement = await root.statement("root", { trust_domain: "tenant", public_key });
  for (
    const answer of [
      await root.offer(["thread.write"], { public_key }),
      await root.call("POST", "roots", statement),
    ]
  ) {
    assert.match(answer.text, /public_key.*small order/);
  }
  const { roots, delegations } = await root.ok("GET", "keys");
  assert.deepEqual([roots.length, delegations.length], [1, 0]);

  const event = encodeEvent({
    ...decodeEvent((await (await createDag()).commit()).bytes),
    topic: NEUTRAL,
    publisher: NEUTRAL,
    topicSig: UNIVERSAL_SIGNATURE,
    publisherSig: UNIVERSAL_SIGNATURE,
  });
  const path = `workspaces/ops/topics/${idText(NEUTRAL)}/events`;
  assertRefused(await root.call("POST", path, event), 401, "invalid_signature");
});
