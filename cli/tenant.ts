import { Command, InvalidArgumentError, Option } from "commander";
import type { TrustDomain } from "../protocol/envelope/generated/tables.ts";
import { Refusal } from "../protocol/errors.ts";
import { isKeyText } from "../protocol/keys/key_id.ts";
import { domainOption } from "./keygen.ts";
import { clientCommand, type ClientOptions, examples, identifier, UsageError } from "./options.ts";
import { report } from "./output.ts";

interface RootOptions extends ClientOptions {
  domain?: TrustDomain;
  publicKey?: string;
  out?: string;
}

/** `--public-key`, for enrolling a key whose private half is kept elsewhere. */
export function publicKeyOption(): Option {
  return new Option("--public-key <base64url>", "enrol this key instead of making one")
    .argParser((text) => {
      if (isKeyText(text)) return text;
      throw new InvalidArgumentError(`Use the 43 characters of a credential's "x".`);
    });
}

/** `countersign tenant` */
export function tenantCommand(): Command {
  const create = rootCommand("create")
    .description("create a tenant with its first root; --key must be the operator's")
    .argument("<tenant>", "its id", identifier)
    .action(enrolRoot);
  const addRoot = rootCommand("add-root")
    .description("add a root to your tenant; --key must be a root of the tenant domain")
    .addOption(domainOption())
    .action((options) => enrolRoot(undefined, options));
  return new Command("tenant")
    .description("create a tenant, or add a root to one")
    .addCommand(create)
    .addCommand(addRoot)
    .addHelpText(
      "after",
      examples(
        "countersign tenant create acme --key operator.jwk --out acme.jwk",
        "countersign tenant add-root --domain saas-attested --out approvals.jwk",
      ),
    );
}

function rootCommand(name: string): Command {
  return clientCommand(name)
    .option("-o, --out <file>", "make the root's key, and save its credential there")
    .addOption(publicKeyOption().conflicts("out"));
}

async function enrolRoot(named: string | undefined, options: RootOptions): Promise<void> {
  const { out, domain: trustDomain = "tenant" } = options;
  if (!out && !options.publicKey) {
    throw new UsageError("Pass --out FILE to make the root's key, or --public-key to name one.");
  }
  const { addRoot } = await import("../client/keys.ts");
  const { generateCredential } = await import("../protocol/keys/credential.ts");
  const { connect } = await import("./connect.ts");
  const { writeCredential } = await import("./credential_file.ts");
  const connection = await connect(options);
  const tenant = named ?? await connection.tenant();
  const credential = generateCredential(tenant, trustDomain);
  const publicKey = options.publicKey ?? credential.x;
  // A tenant whose only root was lost could never be used, so the key is saved before it is sent.
  if (out) await writeCredential(out, () => credential);
  const { offset } = await addRoot(connection, { tenant, trustDomain, publicKey }).catch(
    async (error) => {
      if (out && error instanceof Refusal && !error.retryable) await Deno.remove(out);
      else if (out) error.message += ` (${out} is kept; retry with --public-key=${publicKey})`;
      throw error;
    },
  );
  report(
    options,
    { tenant_id: tenant, trust_domain: trustDomain, public_key: publicKey, offset, file: out },
    `${publicKey} is a ${trustDomain} root of ${tenant}.${out ? ` Saved ${out}` : ""}`,
  );
}
