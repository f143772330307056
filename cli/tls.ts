import { createPrivateKey, X509Certificate } from "node:crypto";
import type { OperationsFlags } from "./operations_options.ts";
import { UsageError } from "./options.ts";

/** The certificate and key that the flags name. Faults show now, and not at the first handshake. */
export async function loadTls(
  { tlsCert, tlsKey }: OperationsFlags,
): Promise<Deno.TlsCertifiedKeyPem | undefined> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) {
    throw new UsageError("HTTPS needs both --tls-cert FILE and --tls-key FILE.");
  }
  const cert = await readPem(tlsCert, "certificate", (text) => new X509Certificate(text));
  const key = await readPem(tlsKey, "unencrypted private key", createPrivateKey);
  if (!cert.parsed.checkPrivateKey(key.parsed)) {
    throw new Error(`${tlsKey} is not the key of the first certificate in ${tlsCert}.`);
  }
  return { cert: cert.text, key: key.text };
}

async function readPem<T>(path: string, what: string, parse: (text: string) => T) {
  // A decoder drops the byte order mark that some editors add.
  const text = new TextDecoder().decode(await Deno.readFile(path));
  try {
    return { text, parsed: parse(text) };
  } catch (cause) {
    throw new Error(`${path} holds no ${what} in PEM form.`, { cause });
  }
}
