/** The broker's own log: one bounded, harmless line for each entry. */
import type { Logger } from "../actors/logger.ts";
import { harmless, jsonLine } from "./output.ts";

/** From the most talkative to the least. */
export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export const LOG_FORMATS = ["json", "text"] as const;

export type LogLevel = typeof LOG_LEVELS[number];

/** Options for {@link createLogger}. */
export interface LoggerOptions {
  level: LogLevel;
  /** By default, text on a terminal and JSON anywhere else. */
  format?: typeof LOG_FORMATS[number];
  /** By default, to standard error. */
  write?(line: string): void;
}

type Fields = Record<string, unknown>;

const MAX_VALUE_LENGTH = 1000;
const MAX_LINE_LENGTH = 8192;
const MAX_CAUSES = 3;

const HIDDEN = "[hidden]";
const PRIVATE_NAME = /token|secret|password|authorization|credential|payload|^d$/i;
/** A JWT, or the user and password of a URL. Other people's error messages may quote either. */
const PRIVATE_TEXT = /\beyJ[\w-]+\.[\w.-]+|(?<=:\/\/)[^\s/]+(?=@)/g;

export function createLogger(options: LoggerOptions): Logger {
  const {
    format = Deno.stderr.isTerminal() ? "text" : "json",
    write = (line) => console.error("%s", line),
  } = options;
  const render = format === "json" ? jsonLine : textLine;

  const at = (level: LogLevel) => (message: string, fields: Fields = {}) => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(options.level)) return;
    let entry: Fields = { time: new Date().toISOString(), level, message: plain(message) };
    for (const [name, value] of flatten(fields)) {
      if (Object.hasOwn(entry, name) || value === undefined) continue;
      const longer = { ...entry, [name]: PRIVATE_NAME.test(name) ? HIDDEN : plain(value) };
      if (render(longer).length > MAX_LINE_LENGTH) break;
      entry = longer;
    }
    write(render(entry));
  };
  // Without a `debug`, requests are not even timed.
  const debug = options.level === "debug" ? at("debug") : undefined;
  return { debug, info: at("info"), warn: at("warn"), error: at("error") };
}

/** An error becomes its text, its causes' and its stack. Its other properties may hold anything. */
function* flatten(fields: Fields): Generator<[string, unknown]> {
  for (const [name, value] of Object.entries(fields)) {
    yield [name, value instanceof Error ? explain(value, MAX_CAUSES) : value];
    if (value instanceof Error) {
      yield ["stack", value.stack?.match(/(?<=^ {4}at ).*/gm)?.join("\n")];
    }
  }
}

function explain({ name, message, cause }: Error, causes: number): string {
  const below = cause instanceof Error && causes > 0 ? ` (${explain(cause, causes - 1)})` : "";
  return `${name}: ${message}${below}`;
}

/** Nothing is looked into, so a record or a request cannot end up in the log by accident. */
function plain(value: unknown): unknown {
  if (value === null || typeof value === "number" || typeof value === "boolean") return value;
  if (typeof value === "object" || typeof value === "function") return HIDDEN;
  const text = String(value).replace(PRIVATE_TEXT, HIDDEN);
  if (text.length <= MAX_VALUE_LENGTH) return text;
  return `${text.slice(0, MAX_VALUE_LENGTH).toWellFormed()}…`;
}

function textLine({ time, level, message, ...fields }: Fields): string {
  const pairs = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return harmless([time, String(level).toUpperCase().padEnd(5), message, ...pairs].join(" "));
}
