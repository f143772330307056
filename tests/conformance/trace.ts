// Replays "friendsforever" from josephg/editing-traces (CC BY 4.0, Joseph Gentle): two people
// typing into one text at the same time.

import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { integration } from "../support/permissions.ts";
import { encode, filesHolding, setting } from "../topics/support.ts";

integration(
  "a real editing trace syncs whole, in causal order, and unreadable at rest",
  async () => {
    const path = new URL("../../../shared/data/traces/friendsforever.json.gz", import.meta.url);
    const { txns, endContent } = JSON.parse(gunzipSync(Deno.readFileSync(path)).toString());
    assert.equal(txns.length, 26_078);
    await using s = await setting();
    const writer = await s.direct.open();
    const payloads: string[] = txns.map(({ agent, patches }) => JSON.stringify({ agent, patches }));
    const ids: string[] = [];
    for (const [i, { parents }] of txns.entries()) {
      const options = { parents: parents.map((parent) => ids[parent]) };
      ids.push((await writer.commit(encode(payloads[i]), options)).id);
    }
    await writer.flush();

    const reader = await s.device(s.broker.url).open(writer.secret.readOnly);
    const delivered = new Map();
    let early = 0;
    reader.subscribe((commit) => {
      if (!commit.parents.every((id) => delivered.has(id))) early++;
      delivered.set(commit.id, commit);
    });
    await reader.sync();
    assert.deepEqual([delivered.size, early, reader.heads], [txns.length, 0, [ids.at(-1)]]);
    for (const [i, id] of ids.entries()) {
      const { bytes, parents } = delivered.get(id);
      assert.deepEqual([bytes, parents], [encode(payloads[i]), txns[i].parents.map((p) => ids[p])]);
    }

    // Each commit holds one keystroke, so the text as a whole is committed too.
    await writer.commit(encode(endContent));
    await writer.flush();
    const typed = ['"patches"', ...endContent.match(/[ -~]{12}/g).slice(0, 50)];
    assert.deepEqual([filesHolding(s.broker.dataDir, typed), s.errors], [[], []]);
  },
);
