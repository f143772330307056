import type { Command } from "commander";
import { keyIdOf, parsePublicKey } from "../protocol/keys/key_id.ts";
import type { Delegation, KeyDirectory, KeyUsage } from "../protocol/keys/statements.ts";
import { clientCommand, type ClientOptions, examples } from "./options.ts";
import { formatBytes, report } from "./output.ts";

/** A root or a delegation, as it is drawn. */
interface Branch {
  title: string;
  details: string[];
  /** Why it no longer works, if it does not. */
  ended?: string;
  below: Branch[];
}

const LISTS = ["workspaces", "subjects", "topics", "agents", "conductors"] as const;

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
      const shown = (branch: Branch) => !options.active || !branch.ended;
      const lines = grow(directory).filter(shown).flatMap((root) => draw(root, shown, "", ""));
      report(options, directory, lines);
    });
}

function grow({ roots, delegations, usage }: KeyDirectory): Branch[] {
  const issued = Map.groupBy(
    delegations,
    (child) => child.delegation_chain[0] ?? `${child.trust_domain}:${child.signer_key_id}`,
  );

  function delegated(delegation: Delegation, issuerEnded?: string): Branch {
    const { delegation_id: id, expires_at, max_bytes } = delegation;
    const ended = revoked(usage[id]) ??
      (Date.parse(expires_at) <= Date.now() ? `expired ${expires_at}` : undefined) ??
      (issuerEnded && "ended with its issuer");
    const quota = max_bytes === undefined ? "" : ` of ${formatBytes(max_bytes)}`;
    return {
      title: `${id}  ${ended ?? `expires ${expires_at}`}  ${used(usage[id])}${quota}`,
      details: [
        `key ${keyIdOf(parsePublicKey(delegation.public_key))}`,
        `can ${delegation.capabilities.join(", ")}`,
        ...LISTS.filter((list) => delegation[list])
          .map((list) => `${list} ${delegation[list]!.join(", ") || "(none)"}`),
      ],
      ended,
      below: issued.get(id)?.map((child) => delegated(child, ended)) ?? [],
    };
  }

  return roots.map((root) => {
    const keyId = keyIdOf(parsePublicKey(root.public_key));
    const id = `${root.trust_domain}:${keyId}`;
    const ended = revoked(usage[id]);
    return {
      title: [`${root.trust_domain} root of ${root.tenant_id}`, ended, used(usage[id])]
        .filter(Boolean).join("  "),
      details: [`key ${keyId}`, `public key ${root.public_key}`],
      ended,
      below: issued.get(id)?.map((child) => delegated(child, ended)) ?? [],
    };
  });
}

function revoked(usage?: KeyUsage): string | undefined {
  return usage?.revoked_offset ? `revoked at offset ${usage.revoked_offset}` : undefined;
}

function used(usage?: KeyUsage): string {
  return formatBytes(usage?.bytes ?? 0);
}

function draw(
  branch: Branch,
  shown: (branch: Branch) => boolean,
  lead: string,
  indent: string,
): string[] {
  const below = branch.below.filter(shown);
  return [
    lead + branch.title,
    ...branch.details.map((line) => `${indent}${below.length > 0 ? "│" : " "} ${line}`),
    ...below.flatMap((child, index) =>
      index === below.length - 1
        ? draw(child, shown, `${indent}└─ `, `${indent}   `)
        : draw(child, shown, `${indent}├─ `, `${indent}│  `)
    ),
  ];
}
