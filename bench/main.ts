/** Runs Countersign and its peers in turn on the same input, and prints a table in Markdown. */
import { Argument, Command } from "commander";
import * as copies from "./scenarios/copies.ts";
import * as interfaces from "./scenarios/interfaces.ts";
import * as publish from "./scenarios/publish.ts";
import * as read from "./scenarios/read.ts";
import * as scale from "./scenarios/scale.ts";
import * as topics from "./scenarios/topics.ts";
import { memory } from "./support/broker.ts";
import { tempFolder } from "./support/process.ts";
import { type Figure, Run, type RunOptions, type Scenario } from "./support/run.ts";

// A module lists its exports by name, and these two are to come first.
const { ndjson, single } = publish;
const SCENARIOS: Record<string, Scenario> = {
  ...{ ndjson, single },
  ...publish,
  ...read,
  ...topics,
  ...scale,
  ...copies,
  ...interfaces,
};

const program = new Command("deno task bench")
  .addArgument(new Argument("[scenario...]", "by default, all").choices(Object.keys(SCENARIOS)))
  .option("--rounds <n>", "report the median of this many", Number, 3)
  .option("--scale <factor>", "multiply every count by this", Number, 1)
  .option("--stores <dir>", "keep the large stores here, for later runs")
  .option("--trace <file>", "friendsforever.json.gz, from github.com/josephg/editing-traces")
  .parse(Deno.args, { from: "user" });

using scratch = tempFolder();
const run = new Run({ stores: scratch.path, ...program.opts<Omit<RunOptions, "stores">>() });
await Deno.mkdir(run.options.stores, { recursive: true });

console.log("| path | Countersign | against | ratio | target |\n|---|--:|---|--:|---|");
const peaks: Figure[] = [];
for (const name of program.args.length > 0 ? program.args : Object.keys(SCENARIOS)) {
  memory.peak = 0;
  for await (const figure of SCENARIOS[name](run)) console.log(rowOf(figure));
  const path = `Peak memory in \`${name}\``;
  if (memory.peak > 0) peaks.push({ path, unit: "MB", ours: memory.peak, atMost: 400 });
}
for (const figure of peaks) console.log(rowOf(figure));

function rowOf({ path, unit, ours, against, atLeast, atMost }: Figure): string {
  const amount = (value: number) =>
    value.toLocaleString("en", { maximumSignificantDigits: 3 }) + unit.replace(/^\w/, " $&");
  const judged = ours / (against?.[1] ?? 1);
  const met = judged >= (atLeast ?? 0) && judged <= (atMost ?? Infinity);
  const bound = atLeast ? `≥ ${atLeast}` : atMost ? `≤ ${atMost}` : "";
  const cells = [
    path,
    amount(ours),
    against ? `${against[0]}: ${amount(against[1])}` : "",
    against ? judged.toFixed(2) : "",
    met ? bound : `${bound}, **missed**`,
  ];
  return `| ${cells.join(" | ")} |`;
}
