/** Handing a log to another node. Nobody votes: a tenant root or the operator signs the next epoch. */
import { Refusal } from "../../protocol/errors.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import type { Epoch } from "../../protocol/keys/statements.ts";
import { unsignedRecord } from "../../protocol/log/bodies.ts";
import { writeCopy } from "../../store/copies.ts";
import { epochOf, type Head, readHead } from "../../store/head.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";
import { requireMayPromote } from "../conductor/epoch.ts";
import { apply } from "../journal/apply.ts";
import type { Receipt } from "../journal/draft.ts";
import { findKeys } from "../journal/intake.ts";
import { type Entry, isRejection } from "../verifier/entry.ts";

/**
 * Acts on a signed epoch. The node that it names starts to lead; any other that led stops.
 *
 * @throws {Refusal} `stale_epoch` unless it is signed for the very end of this node's log.
 */
export async function submitEpoch(
  broker: Broker,
  tenant: string,
  body: Uint8Array,
): Promise<Receipt> {
  broker.roles.requireWhole(tenant);
  const entry = await readEpoch(broker, tenant, body);
  const { epoch, node_key_id: named, offset } = entry.value;
  const head = await requireSignedByRuler(broker, entry.value);
  if (named === broker.node.keyId) {
    // Only the next epoch may hold up replication: anyone can send an old statement again.
    if (epoch === epochOf(head) + 1) await broker.follower?.pause(tenant);
    return await promote(broker, entry);
  }
  if (epoch <= epochOf(head) || !broker.leads(tenant)) {
    throw new Refusal("stale_epoch", "The epoch names another node, and is no news to this one.");
  }
  await broker.roles.become(tenant, "replaced");
  broker.log.warn("Another broker was promoted, so this one takes no more writes", {
    tenant,
    epoch,
  });
  return { offset: offset + 1, duplicate: true };
}

/** @throws {Refusal} Unless it is an epoch with a good signature. */
export async function readEpoch(
  broker: Broker,
  tenant: string,
  body: Uint8Array,
): Promise<Entry<"epoch">> {
  const [checked] = await broker.verifiers.verify([{ kind: "epoch", body }], {
    tenant,
    registry: broker.registries.own,
    findKeys: (tenant, keyIds) => findKeys(broker, tenant, keyIds),
  });
  if (isRejection(checked)) throw Refusal.from(checked.problem);
  return checked as Entry<"epoch">;
}

/** @throws {Refusal} Unless the signer may name a leader, as of the head that is returned. */
export async function requireSignedByRuler(broker: Broker, epoch: Epoch): Promise<Head> {
  const { tenant_id: tenant, signer_key_id: keyId, delegation_chain: chain } = epoch;
  const view = new View(broker.database, tenant);
  const head = await readHead(view.reader, tenant);
  const question = { view, head, caller: { keyId, chain }, now: broker.clock() };
  requireMayPromote(
    (await broker.conductors.ask(tenant, { type: "resolve", ...question })).authority,
  );
  return head;
}

async function promote(broker: Broker, entry: Entry<"epoch">): Promise<Receipt> {
  const { node, roles, follower } = broker;
  const { tenant_id: tenant, epoch } = entry.value;
  const { receipt, forks } = await broker.drafts.exclusively(tenant, async (draft) => {
    const [receipt] = await apply(broker, draft, [entry]);
    if (!receipt.duplicate) {
      const key = unsignedRecord("node_key", { public_key: base64url(node.publicKey) });
      await apply(broker, draft, [key]);
      draft.seal(node.keyId);
      draft.execute(writeCopy(tenant));
    }
    return { receipt, forks: draft.head.forks };
  });
  if (receipt.duplicate) {
    broker.requireLeader(tenant);
    return receipt;
  }
  roles.promoted(tenant, forks, await follower?.drop(tenant) ?? true);
  broker.log.info("This broker now leads", { tenant, epoch, offset: receipt.offset });
  follower?.tellOldLeader(tenant, entry.body);
  return receipt;
}
