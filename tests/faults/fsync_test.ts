// The broker under strace, which shows the order of its system calls and can make one fail.
import assert from "node:assert/strict";
import { join } from "node:path";
import { assertRefused } from "../support/api.ts";
import { createSite, integrationIf, mayTrace, strace } from "./site.ts";
import { Receipts } from "./traffic.ts";

const SYNCS = "fsync,fdatasync";

/** Each marked id that a socket carried, and whether it had been synced to the WAL by then. */
function* disclosures(trace: string) {
  const [written, synced] = [new Set<string>(), new Set<string>()];
  for (const line of trace.split("\n")) {
    const ids = line.match(/marked-\d{4}/g) ?? [];
    if (/pwrite64\(\d+<[^>]*-wal>/.test(line)) ids.forEach((id) => written.add(id));
    // One thread writes and syncs, so a sync that returns covers all that was written.
    else if (/sync(\(\d+<[^>]*-wal>| resumed>).* = 0/.test(line)) {
      written.forEach((id) => synced.add(id));
    } else if (line.includes("<socket:")) yield* ids.map((id) => ({ id, durable: synced.has(id) }));
  }
}

integrationIf(mayTrace, "no receipt, read or live delivery leaves before its fsync", async () => {
  await using site = await createSite();
  const file = join(site.folder, "trace");
  const calls = `--trace=pwrite64,write,writev,sendto,sendmsg,${SYNCS}`;
  // A slow disk gives anything that does not wait for it the time to show itself.
  const slow = `--inject=${SYNCS}:delay_enter=30ms`;
  const { root, stop } = await site.serve([], strace(file, calls, slow, "-y", "-s", "100000"));

  await using stream = await root.subscribe({ subjects: [{ workspace: "ops" }] });
  await stream.next();
  const ids = Array.from({ length: 12 }, (_, index) => `marked-${1000 + index}`);
  for (const event_id of ids) {
    const envelope = await root.envelope({ event_id });
    let answered = false;
    const publish = () => root.ok("POST", "/v1/events", envelope).finally(() => answered = true);
    const read = async () => {
      while (!answered) await root.texts({ last: 1 });
    };
    await Promise.all([publish(), publish(), read(), stream.next()]);
  }
  await stop("SIGTERM");

  const seen = [...disclosures(Deno.readTextFileSync(file))];
  assert.deepEqual(seen.filter(({ durable }) => !durable), []);
  // Two receipts and the live delivery, at the least.
  for (const id of ids) assert.ok(seen.filter((one) => one.id === id).length >= 3, id);
});

integrationIf(
  mayTrace,
  "a commit whose fsync fails is neither acknowledged nor shown",
  async () => {
    await using site = await createSite();
    await (await site.serve()).stop("SIGTERM");
    const failing = [`--trace=${SYNCS}`, `--inject=${SYNCS}:error=EIO:when=6..7`];
    const { root, stop } = await site.serve([], strace("/dev/null", ...failing));
    const receipts = new Receipts();
    let refusals = 0;
    for (let count = 1; count <= 8; count++) {
      const envelope = await root.envelope();
      let answer;
      while ((answer = await root.send(envelope)).status !== 201) {
        assertRefused(answer, 503, "unavailable");
        assert.equal((await root.texts()).length, count - 1);
        refusals++;
      }
      receipts.add(answer.body.offset, envelope);
    }
    assert.equal(refusals, 2);
    await stop("SIGKILL");
    await receipts.audit((await site.serve()).root);
  },
);
