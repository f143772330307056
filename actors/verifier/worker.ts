/** A thread that checks records. */
import { release } from "../../store/garbage.ts";
import { answer } from "../../store/thread.ts";
import { Checker, type Task } from "./checker.ts";
import { type Entry, isRejection } from "./entry.ts";
import { pack } from "./pack.ts";

const checker = new Checker();

answer((tasks: Task[]) => {
  const value = tasks.map((task) => checker.run(task));
  if (tasks.length === 0) return { value };
  const entries = value.flat().filter((checked) => checked && !isRejection(checked)) as Entry[];
  // Records that needed no change go back in the buffer that they came in.
  const { buffer } = tasks[0].records[0].body;
  const rewritten = entries.filter((entry) => entry.body.buffer !== buffer);
  const events = entries.filter((entry) => entry.kind === "topic_event").map(({ value }) => value);
  const transfer = rewritten.length > 0 ? [pack(rewritten, "body")] : [];
  if (events.length > 0) transfer.push(pack(events, "stripped"));
  if (rewritten.length < entries.length) transfer.push(buffer as ArrayBuffer);
  else release(buffer);
  return { value, transfer };
});
