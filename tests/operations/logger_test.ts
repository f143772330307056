import assert from "node:assert/strict";
import { createLogger } from "../../cli/logger.ts";

function capture(options = {}) {
  const lines: string[] = [];
  const write = (line) => lines.push(line);
  return { lines, log: createLogger({ level: "info", format: "json", write, ...options }) };
}

Deno.test("entries below the level are dropped, and fields cannot replace the level", () => {
  const { lines, log } = capture({ level: "warn" });
  assert.equal(log.debug, undefined);
  log.info("quiet");
  log.warn("loud", { level: "debug", offset: 7, absent: undefined });
  const [{ time, ...entry }] = lines.map((line) => JSON.parse(line));
  assert(Date.parse(time));
  assert.deepEqual([lines.length, entry], [1, { level: "warn", message: "loud", offset: 7 }]);
});

Deno.test("tokens, passwords, keys and objects never reach the log", () => {
  const { lines, log } = capture();
  const cause = new Error("postgres://app:SECRET@db/x refused eyJhbGc.SECRET.SECRET");
  const error = Object.assign(new Error("It failed", { cause }), { parameters: ["SECRET"] });
  log.error("At nats://SECRET@queue", {
    error,
    token: "SECRET",
    d: "SECRET",
    envelope: { payload: { text: "SECRET" } },
  });
  assert.doesNotMatch(lines[0], /SECRET/);
  assert.match(JSON.parse(lines[0]).error, /It failed.*postgres:\/\/\[hidden\]@db\/x refused/);
});

Deno.test("an entry is one bounded line with no control characters", () => {
  const many = Object.fromEntries(Array.from({ length: 99 }, (_, n) => [`f${n}`, "x".repeat(9e4)]));
  for (const format of ["json", "text"]) {
    const { lines, log } = capture({ format });
    log.info("a\nb\x1b[2J", { name: "c\r\u202E", ...many });
    assert.doesNotMatch(lines[0], /[\p{Cc}\u202E]/u);
    assert(lines[0].includes("f0") && lines[0].length <= 8192);
  }
});
