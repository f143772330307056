/** The flags of `serve` that bridge it to NATS. */
import { Option } from "commander";
import type { BridgeOptions } from "../actors/bridge/options.ts";
import { upTo, UsageError } from "./options.ts";

/** As they were given: credentials and certificates are the names of files. */
export interface NatsFlags {
  nats?: string;
  natsReplicas?: number;
  natsQualifyStreams?: boolean;
  natsCreds?: string;
  natsNkey?: string;
  natsTlsCa?: string;
  natsTlsCert?: string;
  natsTlsKey?: string;
  natsTlsFirst?: boolean;
}

export function natsOptions(): Option[] {
  return [
    // It has no parser, since the message for a bad value would quote its password.
    new Option("--nats <urls>", "bridge to JetStream: nats://[user:password@|token@]host:port,…"),
    new Option("--nats-replicas <n>", "copies of each new stream (default: 1)").argParser(upTo(5)),
    new Option("--nats-qualify-streams", "put the tenant in the names of streams"),
    new Option("--nats-creds <file>", "a NATS user's .creds file"),
    new Option("--nats-nkey <file>", "a file that holds a NATS user's NKey seed"),
    new Option("--nats-tls-ca <file>", "the authority of the server's certificate, as PEM"),
    new Option("--nats-tls-cert <file>", "a client certificate, as PEM"),
    new Option("--nats-tls-key <file>", "that certificate's key, as PEM"),
    new Option("--nats-tls-first", "for a server with handshake_first"),
  ].map((option) => option.helpGroup("NATS options:"));
}

/** @throws {UsageError} Which never quotes a secret. */
export async function natsSettings(flags: NatsFlags): Promise<BridgeOptions | undefined> {
  if (flags.nats === undefined) {
    const stray = natsOptions().find((option) => flags[option.attributeName() as keyof NatsFlags]);
    if (stray) throw new UsageError(`${stray.long} needs --nats URL.`);
    return undefined;
  }
  const urls = flags.nats.split(",").map(parseUrl);
  const logins = urls.flatMap((url) => url.login ?? []);
  const ways = new Set([
    ...logins.map((one) => JSON.stringify(one)),
    flags.natsCreds,
    flags.natsNkey,
  ]);
  ways.delete(undefined);
  if (ways.size > 1) {
    throw new UsageError("Log in to NATS in one way: by the URL, --nats-creds or --nats-nkey.");
  }
  if (!flags.natsTlsCert !== !flags.natsTlsKey) {
    throw new UsageError("--nats-tls-cert and --nats-tls-key go together.");
  }

  const tls = {
    ca: await read("--nats-tls-ca", flags.natsTlsCa, /-----BEGIN CERTIFICATE-----/),
    cert: await read("--nats-tls-cert", flags.natsTlsCert, /-----BEGIN CERTIFICATE-----/),
    key: await read("--nats-tls-key", flags.natsTlsKey, /-----BEGIN [A-Z ]*PRIVATE KEY-----/),
    handshakeFirst: flags.natsTlsFirst,
  };
  const secure = urls.some((url) => url.secure) || Object.values(tls).some(Boolean);
  return {
    servers: urls.map((url) => url.server),
    ...logins[0],
    creds: await read("--nats-creds", flags.natsCreds, /BEGIN NATS USER JWT/),
    nkey: (await read("--nats-nkey", flags.natsNkey, SEED))?.match(SEED)?.[0],
    tls: secure ? tls : undefined,
    replicas: flags.natsReplicas,
    qualifyStreams: flags.natsQualifyStreams,
  };
}

const SEED = /^SU[A-Z2-7]{56}$/m;

function parseUrl(text: string) {
  try {
    const url = new URL(text.includes("://") ? text : `nats://${text.trim()}`);
    const plain = url.hostname && ["", "/"].includes(url.pathname + url.search + url.hash);
    if (plain && ["nats:", "tls:"].includes(url.protocol)) {
      const [name, pass] = [url.username, url.password].map(decodeURIComponent);
      return {
        server: `${url.hostname}:${url.port || 4222}`,
        secure: url.protocol === "tls:",
        login: pass ? { user: name, pass } : name ? { token: name } : undefined,
      };
    }
  } catch { /* The same answer as for any other fault. */ }
  throw new UsageError(
    "--nats takes nats://HOST:PORT or tls://HOST:PORT, or several with commas between. Before HOST " +
      "may come USER:PASSWORD@ or TOKEN@, with any , / ? # or % in them percent-encoded.",
  );
}

/** A file's text, whatever its line ends were. */
async function read(flag: string, path: string | undefined, mark: RegExp) {
  if (path === undefined) return undefined;
  const saved = await Deno.readTextFile(path).catch((error) => {
    throw new UsageError(`${flag}: cannot read ${path}: ${error.message}`);
  });
  const text = saved.split(/\r\n?|\n/).map((line) => `${line.trim()}\n`).join("");
  if (mark.test(text)) return text;
  throw new UsageError(`${flag}: ${path} is not that kind of file; see serve --help.`);
}
