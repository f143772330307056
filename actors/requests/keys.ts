/** Changing and reading a tenant's keys. */
import { formatTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import type {
  Delegation,
  KeyDirectory,
  ListedRoot,
  Revocation,
  Statement,
} from "../../protocol/keys/statements.ts";
import { type GrantRow, grants, type KeyRow, keys, signers, usage } from "../../store/tables.ts";
import type { Access } from "../access.ts";
import type { Broker } from "../broker.ts";
import type { Receipt } from "../journal/draft.ts";
import { type Fence, submit } from "../journal/intake.ts";
import { readJsonRecord } from "../journal/json_record.ts";

/** Appends a signed statement. It needs no token. */
export async function submitStatement(
  broker: Broker,
  tenant: string,
  kind: Statement["kind"],
  body: Uint8Array,
  fence?: Fence,
): Promise<Receipt> {
  return (await submit(broker, tenant, [{ kind, body }], () => fence?.(tenant)))[0].receipt;
}

export async function listKeys(access: Access): Promise<KeyDirectory> {
  access.require("key.read");
  const { view } = access;
  const special = "AND (node_offset IS NOT NULL OR revoked_offset IS NOT NULL)";
  return await directoryOf(
    access,
    await view.rows(grants).list(),
    await view.rows(keys).select(special, []),
  );
}

/** One key's grants and those above them: what a reader needs to verify that key's envelopes. */
export async function describeKey(access: Access, keyId: string): Promise<KeyDirectory> {
  access.require(["key.read", "event.read"]);
  const key = await access.view.rows(keys).get(keyId);
  if (!key) throw new Refusal("not_found", "The tenant has no key with this id.");
  const rows = access.view.rows(grants);
  const own = await rows.list("key_id", keyId);
  const issuers = await rows.getAll(own.flatMap((grant) => grant.issuers)) as GrantRow[];
  return await directoryOf(access, [...new Set([...own, ...issuers])], [key]);
}

export async function describeCaller({ view, caller, authority }: Access): Promise<object> {
  return {
    key_id: caller.keyId,
    trust_domain: authority.trustDomain,
    expires_at: Number.isFinite(authority.expiresAt) ? formatTime(authority.expiresAt) : null,
    capabilities: authority.capabilities ?? null,
    workspaces: authority.workspaces ?? null,
    subjects: authority.subjects?.map((pattern) => pattern.join(".")) ?? null,
    sequence: (await view.rows(signers).get(caller.keyId))?.sequence ?? null,
  };
}

async function directoryOf(
  access: Access,
  grantRows: GrantRow[],
  keyRows: KeyRow[],
): Promise<KeyDirectory> {
  const { view } = access;
  const shown = (offset: number | null): offset is number =>
    offset !== null && offset <= access.visible;
  const rows = grantRows.filter(({ offset }) => shown(offset)).sort((a, b) => a.offset - b.offset);
  const statements = rows.map(({ statement }) => statement);
  const used = await view.rows(usage).getAll(rows.map(({ grant_id }) => grant_id));
  const revokedAt = new Set([...rows, ...keyRows].map((row) => row.revoked_offset).filter(shown));
  const revocations = [];
  for (const offset of [...revokedAt].sort((a, b) => a - b)) {
    revocations.push(await readJsonRecord<Revocation>(view, offset));
  }
  return {
    roots: statements.filter((one): one is ListedRoot => one.kind === "root"),
    delegations: statements.filter((one): one is Delegation => one.kind === "delegation"),
    revocations,
    nodes: keyRows.filter((key) => shown(key.node_offset))
      .map(({ key_id, public_key }) => ({ key_id, public_key: public_key! })),
    usage: Object.fromEntries(rows.map(({ grant_id, offset, revoked_offset }, index) => [grant_id, {
      offset,
      bytes: used[index]?.bytes ?? 0,
      revoked_offset: shown(revoked_offset) ? revoked_offset : null,
    }])),
  };
}
