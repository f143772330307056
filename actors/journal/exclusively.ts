import { readHead } from "../../store/head.ts";
import type { Broker } from "../broker.ts";
import { Draft } from "./draft.ts";

/**
 * Commits a draft between two of the journal's, under the same lock. It is for work that must see
 * the store exactly as it is, and so cannot share a draft with other writes.
 */
export async function exclusively<T>(
  { database, feed, clock }: Broker,
  tenant: string,
  fill: (draft: Draft) => T | Promise<T>,
  Kind: typeof Draft = Draft,
): Promise<T> {
  let made!: { draft: Draft; result: T };
  await database.transact(`tenant ${tenant}`, async (reader) => {
    const draft = new Kind(reader, tenant, await readHead(reader, tenant), clock());
    made = { draft, result: await fill(draft) };
    return draft.changes().toArray();
  });
  const { draft, result } = made;
  feed.announce(tenant, draft.touched, [draft.base, draft.head.offset]);
  return result;
}
