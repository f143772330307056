/** The flags of `serve` that bear on running it, and not on what it stores. */
import { InvalidArgumentError, Option } from "commander";
import { LOG_FORMATS, LOG_LEVELS, type LoggerOptions } from "./logger.ts";
import { count } from "./options.ts";

export interface OperationsFlags {
  tlsCert?: string;
  tlsKey?: string;
  metricsPort?: number;
  metricsHost: string;
  logLevel: LoggerOptions["level"];
  logFormat?: LoggerOptions["format"];
}

export function operationsOptions(): Option[] {
  return [
    new Option("--tls-cert <file>", "serve HTTPS with this PEM certificate chain"),
    new Option("--tls-key <file>", "the certificate's PEM private key"),
    new Option("--metrics-port <port>", "serve Prometheus metrics on this port (default: none)")
      .argParser(port),
    new Option("--metrics-host <address>", "the address for metrics, which need no token")
      .default("127.0.0.1"),
    new Option("--log-level <level>", "the least that is logged; debug adds every request")
      .choices(LOG_LEVELS).default("info"),
    new Option("--log-format <format>", "by default, text on a terminal and JSON elsewhere")
      .choices(LOG_FORMATS),
  ].map((option) => option.helpGroup("Operating options:"));
}

/** Parses a port number. */
export function port(text: string): number {
  if (count(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Use a port from 0 to 65535.");
}
