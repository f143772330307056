import type { LogStatus } from "../../protocol/log/status.ts";
import { epochOf, readHead } from "../../store/head.ts";
import { followers } from "../../store/tables.ts";
import { View } from "../../store/view.ts";
import type { Broker } from "../broker.ts";

/** Where this broker's copy of a log stands. The caller has checked who is asking. */
export async function describeLog(broker: Broker, tenant: string): Promise<LogStatus> {
  const { database, follower, retention, watermark } = broker;
  const head = await readHead(database, tenant);
  const leads = broker.leads(tenant);
  const link = follower?.linkOf(tenant);
  const heard = link?.upstreamOffset;
  return {
    tenant_id: tenant,
    role: leads ? "leader" : "follower",
    epoch: epochOf(head),
    offset: head.offset,
    events_hash: head.hash,
    visible: Math.min(head.offset, await watermark.of(tenant)),
    horizon: head.horizon,
    node_key_id: broker.node.keyId,
    leader: leads ? null : follower?.url ?? null,
    lag: heard === undefined ? null : Math.max(0, heard - head.offset),
    min_followers: watermark.needed,
    followers: await new View(database, tenant).rows(followers).select("ORDER BY key_id", []),
    fault: !leads && (link ?? follower)?.fault?.toJSON() || null,
    retention: retention ? { ms: retention.ms, held_by: retention.heldBy(tenant) } : null,
  };
}
