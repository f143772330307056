import { Command, InvalidArgumentError, Option } from "commander";
import { isIdentifier } from "../protocol/envelope/identifier.ts";
import { isJsonObject, type JsonObject, parseJson } from "../protocol/json.ts";

/** The options of {@link clientCommand}, as `connect` takes them. */
export interface ClientOptions {
  url?: string[];
  key?: string;
  data: string;
  json?: boolean;
}

/** With {@link workspaceOption} as well. */
export interface WorkspaceOptions extends ClientOptions {
  workspace: string;
}

/** A mistake in how a command was called. The process exits with 2. */
export class UsageError extends Error {
  override name = "UsageError";
}

const MILLISECONDS = { ms: 1, s: 1e3, m: 60e3, h: 3600e3, d: 86_400e3, w: 604_800e3 };
const BYTES = { "": 1, B: 1, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12 };
const BINARY_BYTES = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 };

/** A command that talks to a broker: it has `--url`, `--key`, `--data` and `--json`. */
export function clientCommand(name: string): Command {
  const options = [
    new Option("--url <url>", "the broker (default: http://127.0.0.1:8000); repeat for followers")
      .env("COUNTERSIGN_URL").argParser(list(url)),
    new Option("--key <file>", "a credential file (default: root.jwk in the data folder)")
      .env("COUNTERSIGN_KEY"),
    new Option("--data <dir>", "the broker's data folder")
      .env("COUNTERSIGN_DATA").default("./countersign-data"),
    new Option("--json", "print JSON"),
  ];
  const command = new Command(name);
  for (const option of options) command.addOption(option.helpGroup("Connection options:"));
  return command;
}

/** `--workspace`, which is `default` unless given. */
export function workspaceOption(): Option {
  return new Option("-w, --workspace <id>", "the workspace")
    .env("COUNTERSIGN_WORKSPACE").default("default").argParser(identifier);
}

/** `--thread`, which has no default. */
export function threadOption(description: string): Option {
  return new Option("-t, --thread <id>", description)
    .env("COUNTERSIGN_THREAD").argParser(identifier);
}

/** `--agent`, which has no default. */
export function agentOption(description: string): Option {
  return new Option("--agent <id>", description).env("COUNTERSIGN_AGENT").argParser(identifier);
}

/** Text for `addHelpText("after", …)`. A line that starts with `#` is a comment. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

/** Makes a parser repeatable: `--flag a,b --flag c` is a list of three. */
export function list<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, ...text.split(",").map((item) => parse(item.trim()))];
}

/** Parses an identifier, such as a workspace's or a thread's. */
export function identifier(text: string): string {
  if (isIdentifier(text)) return text;
  throw new InvalidArgumentError('Use 1 to 63 of a-z, 0-9 and "-".');
}

/** Parses a whole number, from zero up. */
export function count(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Use a whole number.");
}

/** Makes a parser of whole numbers from 1 to `most`. */
export function upTo(most: number): (text: string) => number {
  return (text) => {
    if (count(text) >= 1 && count(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a number from 1 to ${most}.`);
  };
}

/** Parses a JSON object. */
export function jsonObject(text: string): JsonObject {
  try {
    const value = parseJson(new TextEncoder().encode(text));
    if (isJsonObject(value)) return value;
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
  throw new InvalidArgumentError("Use a JSON object.");
}

/** Parses a duration such as `90s` or `30d`, to milliseconds. */
export function duration(text: string): number {
  const ms = quantity(text, MILLISECONDS);
  if (ms) return ms;
  throw new InvalidArgumentError("Use a number above 0 and a unit: 500ms, 90s, 15m, 12h, 30d, 2w.");
}

/** Parses a size such as `500MB` or `1GiB`, to bytes. */
export function size(text: string): number {
  const bytes = quantity(text, { ...BYTES, ...BINARY_BYTES });
  if (bytes !== undefined) return bytes;
  throw new InvalidArgumentError("Use a number of bytes, or a size such as 500MB or 1GiB.");
}

function quantity(text: string, units: Record<string, number>): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/i.exec(text) ?? [];
  const name = Object.keys(units).find((name) => name.toLowerCase() === unit?.toLowerCase());
  if (name === undefined) return undefined;
  const value = Math.round(Number(amount) * units[name]);
  return Number.isSafeInteger(value) ? value : undefined;
}

/** Parses the URL of a broker. */
export function url(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("Use a URL such as http://127.0.0.1:8000.");
}
