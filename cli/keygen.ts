import { Command, Option } from "commander";
import { TRUST_DOMAINS, type TrustDomain } from "../protocol/envelope/generated/tables.ts";
import { examples, identifier } from "./options.ts";
import { jsonLine, note, print, report } from "./output.ts";

interface KeygenOptions {
  tenant: string;
  domain: TrustDomain;
  out?: string;
  json?: boolean;
}

/** `--domain`, the trust domain of a root. */
export function domainOption(): Option {
  return new Option("--domain <name>", "the trust domain").choices(TRUST_DOMAINS).default("tenant");
}

/** `countersign keygen` */
export function keygenCommand(): Command {
  return new Command("keygen")
    .summary("make a key for a root or an operator")
    .description("Make a key, offline. It has no rights until a broker is told to trust it.")
    .option("--tenant <id>", "the tenant that it will be a root of", identifier, "default")
    .addOption(domainOption())
    .option("-o, --out <file>", "save the credential there, instead of printing it")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples(
        "countersign keygen --tenant acme --out acme.jwk",
        "countersign keygen --tenant acme --domain saas-attested --out approvals.jwk",
      ),
    )
    .action(keygen);
}

async function keygen(options: KeygenOptions): Promise<void> {
  const { generateCredential } = await import("../protocol/keys/credential.ts");
  const { keyIdOf, parsePublicKey } = await import("../protocol/keys/key_id.ts");
  const { writeCredential } = await import("./credential_file.ts");
  const { tenant, domain, out } = options;
  const credential = generateCredential(tenant, domain);
  const root = `${tenant}${domain === "tenant" ? "" : `:${domain}`}=${credential.x}`;
  const advice = `To trust it as a root: countersign serve --root ${root}`;
  if (!out) {
    print(jsonLine(credential));
    return note(advice);
  }
  await writeCredential(out, () => credential);
  const key_id = keyIdOf(parsePublicKey(credential.x));
  report(options, { file: out, public_key: credential.x, key_id, root }, [
    `Saved ${out}`,
    `public key  ${credential.x}`,
    `key id      ${key_id}`,
    advice,
  ]);
}
