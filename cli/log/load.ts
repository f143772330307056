/** What `restore` and `verify` share: one checks a log into a store to keep, the other to throw away. */
import type { Broker } from "../../actors/broker.ts";
import { Archive } from "../../actors/replay/archive.ts";
import { requireExtends, type Witness } from "../../actors/replay/checkpoints.ts";
import { restoreLog } from "../../actors/replay/restore.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Label } from "../../protocol/log/archive.ts";
import { keepTidy } from "../../store/garbage.ts";
import { epochOf, readHead } from "../../store/head.ts";
import { View } from "../../store/view.ts";
import { Progress } from "./progress.ts";

/** An export, and what to call it in an error. */
export interface Input {
  name: string;
  chunks: AsyncIterable<Uint8Array>;
}

/** What was established of one tenant's log. */
export interface Outcome {
  tenant_id: string;
  offset: number;
  events_hash: string;
  epoch: number;
  /** The part that a snapshot stood for. */
  attested: (Witness & { offset: number }) | null;
  /** The saved checkpoints that it extends, and the exports' own. */
  checkpoints: (Witness & { offset: number })[];
}

/** Checks exports into the broker's store, in order, and then each log against its checkpoints. */
export async function load(
  broker: Broker,
  inputs: Input[],
  verb: string,
  saved: Label<"checkpoint">[] = [],
): Promise<Outcome[]> {
  keepTidy();
  const logs = new Map<string, { own: Label<"checkpoint">[]; attested: Outcome["attested"] }>();
  for (const { name, chunks } of inputs) {
    await naming(name, async () => {
      await using archive = await Archive.open(chunks);
      const { checkpoint } = archive;
      using progress = new Progress(`${verb} ${checkpoint.tenant_id}`, checkpoint.offset);
      const attested = await restoreLog(broker, archive, { onStored: progress.at });
      const log = logs.getOrInsert(checkpoint.tenant_id, { own: [], attested: null });
      log.own.push(checkpoint);
      log.attested ??= attested ?? null;
    });
  }
  const stray = saved.find(({ tenant_id }) => !logs.has(tenant_id));
  if (stray) throw new Error(`A checkpoint is of ${stray.tenant_id}, whose log was not given.`);

  const outcomes = [];
  for (const [tenant_id, { own, attested }] of logs) {
    const head = await readHead(broker.database, tenant_id);
    const all = [
      ...saved.filter((checkpoint) => checkpoint.tenant_id === tenant_id),
      ...own.filter(({ offset }) => offset >= head.horizon),
    ];
    const view = new View(broker.database, tenant_id);
    const checkpoints = await naming(tenant_id, () => requireExtends(view, all));
    const { offset, hash } = head;
    const epoch = epochOf(head);
    outcomes.push({ tenant_id, offset, events_hash: hash!, epoch, attested, checkpoints });
  }
  return outcomes;
}

/** An outcome, for people. */
export function describe({ tenant_id, offset, epoch, attested }: Outcome): string[] {
  const first = (attested?.offset ?? 0) + 1;
  const proved = first > offset ? "no whole batches" : `offsets ${first} to ${offset} are proved`;
  const lines = [`${tenant_id}: ${proved} (epoch ${epoch}).`];
  if (!attested) return lines;
  const signer = attested.recorded ? "the node" : "a node that the log does not record,";
  return [
    ...lines,
    `Offsets 1 to ${attested.offset} are attested, not proved: retention removed records there.`,
    `Those that are left were checked. The rest is the word of ${signer} ${attested.key_id}.`,
  ];
}

async function naming<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(error.code, `${name}: ${error.message}`, error.facts);
  }
}
