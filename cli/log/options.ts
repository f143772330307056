import { type Command, Option } from "commander";
import type { GivenRoot } from "../../actors/conductor/trust.ts";
import { type ClientOptions, identifier, list } from "../options.ts";
import { givenRoot, publicKey } from "../serve.ts";

/** The options of a command that can work on a running broker or on a store. */
export interface LogOptions extends ClientOptions {
  store?: string;
  tenant?: string[];
}

/** The keys that a command believes without proof. */
export interface TrustOptions {
  root?: GivenRoot[];
  operator?: string;
}

export function storeOption(): Option {
  return new Option("--store <url>", "a Postgres store, instead of a data folder");
}

export function tenantOption(description: string): Option {
  return new Option("--tenant <id>", description).argParser(list(identifier));
}

export function rootOption(): Option {
  return new Option("--root <tenant[:domain]=key>", "trust this public key as a root; repeatable")
    .argParser(list(givenRoot));
}

export function operatorOption(): Option {
  return new Option("--operator <key>", "trust this public key as the operator's")
    .env("COUNTERSIGN_OPERATOR").argParser(publicKey);
}

/**
 * Whether the command is to open a store. `--data` also says where root.jwk is, so beside a URL it
 * means only that.
 */
export function usesStore(options: LogOptions, command: Command): boolean {
  const typed = (name: string) => command.getOptionValueSource(name) === "cli";
  return options.store !== undefined || typed("data") && !typed("url");
}
