import type { Command } from "commander";
import type { RevocationTarget } from "../client/keys.ts";
import { isIdentifier } from "../protocol/envelope/identifier.ts";
import { isKeyId, keyIdOf, parsePublicKey } from "../protocol/keys/key_id.ts";
import { clientCommand, type ClientOptions, examples } from "./options.ts";
import { report } from "./output.ts";

/** `countersign revoke` */
export function revokeCommand(): Command {
  return clientCommand("revoke")
    .summary("end a delegation or a key, and all below it")
    .description("End a delegation or a key, and all below it, at once and for good.")
    .argument("<target>", "a delegation id, a key id, or the path of a credential file")
    .option("--reason <text>", "recorded in the log")
    .addHelpText(
      "after",
      examples(
        'countersign revoke agent.jwk --reason "laptop lost"',
        "# `countersign keys` shows the ids",
        "countersign revoke build-agent",
      ),
    )
    .action(async (text: string, options: ClientOptions & { reason?: string }) => {
      const { revoke } = await import("../client/keys.ts");
      const { connect } = await import("./connect.ts");
      const target = { ...await targetOf(text), reason: options.reason };
      const receipt = await revoke(await connect(options), target);
      const name = "keyId" in target ? `key ${target.keyId}` : `delegation ${target.delegationId}`;
      report(options, receipt, `Revoked ${name} at offset ${receipt.offset}.`);
    });
}

async function targetOf(text: string): Promise<RevocationTarget> {
  if (isKeyId(text)) return { keyId: text };
  if (isIdentifier(text)) return { delegationId: text };
  const { readCredential } = await import("./credential_file.ts");
  const { delegation_chain: [delegationId], x } = await readCredential(text);
  return delegationId ? { delegationId } : { keyId: keyIdOf(parsePublicKey(x)) };
}
