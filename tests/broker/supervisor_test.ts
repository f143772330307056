import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { Supervisor } from "../../actors/core/supervisor.ts";
import { Refusal } from "../../protocol/errors.ts";

/** Counters, whose messages say what to do. */
function counters(options = {}) {
  const crashes = [];
  const supervisor = new Supervisor({
    onCrash: (name) => crashes.push(name),
    start() {
      let count = 0;
      return {
        async receive({ type, reply }) {
          const before = count;
          await setTimeout(0);
          if (type === "refuse") throw new Refusal("bad_request", "no");
          if (type === "crash") throw new TypeError("bug");
          reply.resolve((count = before + 1) as never);
        },
      };
    },
    ...options,
  });
  const ask = (name, type = "count") => supervisor.ask(name, { type }).catch((error) => error.code);
  return { supervisor, crashes, ask, [Symbol.asyncDispose]: () => supervisor.stop() };
}

Deno.test("an actor takes one message at a time, and shares nothing", async () => {
  await using t = counters();
  assert.deepEqual(await Promise.all([t.ask("a"), t.ask("a"), t.ask("b"), t.ask("a")]), [
    1,
    2,
    1,
    3,
  ]);
});

Deno.test("an actor survives a refusal, and is replaced after a crash", async () => {
  await using t = counters();
  const answers = await Promise.all(
    ["count", "refuse", "count", "crash", "count"].map((type) => t.ask("a", type)),
  );
  assert.deepEqual(answers, [1, "bad_request", 2, "unavailable", 1]);
  assert.deepEqual(t.crashes, ["a"]);
});

Deno.test("a full mailbox refuses, and stopping answers what was accepted", async () => {
  const t = counters({ mailboxSize: 2 });
  const answers = Promise.all([t.ask("a"), t.ask("a"), t.ask("a")]);
  await t.supervisor.stop();
  assert.deepEqual([...await answers, await t.ask("a")], [1, 2, "overloaded", "unavailable"]);
});

Deno.test("idle actors retire, and sooner in a crowd", async () => {
  await using crowded = counters({ crowd: 10 });
  for (let name = 0; name < 50; name++) await crowded.ask(String(name));
  assert.ok(crowded.supervisor.size <= 12);

  await using t = counters({ idleMs: 5 });
  await t.ask("a");
  for (let tries = 0; t.supervisor.size > 0 && tries < 1000; tries++) await setTimeout(5);
  assert.equal(await t.ask("a"), 1);
});

Deno.test("an actor that drains its mailbox gets all that waited as one batch", async () => {
  const start = () => ({
    async receiveAll(messages) {
      await setTimeout(0);
      for (const { reply } of messages) reply.resolve(messages.length);
    },
  });
  await using t = counters({ start });
  assert.deepEqual(await Promise.all([t.ask("a"), t.ask("a"), t.ask("a")]), [3, 3, 3]);
});
