import type { Command } from "commander";
import { type KeyBranch, keyTree, limitsOf } from "../client/key_tree.ts";
import { clientCommand, type ClientOptions, examples } from "./options.ts";
import { report } from "./output.ts";

/** `countersign keys` */
export function keysCommand(): Command {
  return clientCommand("keys")
    .summary("draw the tree of keys, with their expiries and bytes used")
    .description("Draw the tenant's roots and delegations. Needs key.read.")
    .option("--active", "leave out what is revoked or has expired")
    .addHelpText("after", examples("countersign keys --active", "countersign keys --json"))
    .action(async (options: ClientOptions & { active?: boolean }) => {
      const { listKeys } = await import("../client/keys.ts");
      const { connect } = await import("./connect.ts");
      const directory = await listKeys(await connect(options));
      const shown = (branch: KeyBranch) => !options.active || !branch.ended;
      const lines = keyTree(directory).filter(shown).flatMap((root) => draw(root, shown, "", ""));
      report(options, directory, lines);
    });
}

function describe({ id, keyId, statement, stored, ended }: KeyBranch): string[] {
  if (statement.kind === "root") {
    const name = `${statement.trust_domain} root of ${statement.tenant_id}`;
    const title = [name, ended, stored].filter(Boolean).join("  ");
    return [title, `key ${keyId}`, `public key ${statement.public_key}`];
  }
  return [
    `${id}  ${ended ?? `expires ${statement.expires_at}`}  ${stored}`,
    `key ${keyId}`,
    `can ${statement.capabilities.join(", ")}`,
    ...limitsOf(statement).map((limit) => limit.join(" ")),
  ];
}

function draw(
  branch: KeyBranch,
  shown: (branch: KeyBranch) => boolean,
  lead: string,
  indent: string,
): string[] {
  const [title, ...details] = describe(branch);
  const below = branch.below.filter(shown);
  return [
    lead + title,
    ...details.map((line) => `${indent}${below.length > 0 ? "│" : " "} ${line}`),
    ...below.flatMap((child, index) =>
      index === below.length - 1
        ? draw(child, shown, `${indent}└─ `, `${indent}   `)
        : draw(child, shown, `${indent}├─ `, `${indent}│  `)
    ),
  ];
}
