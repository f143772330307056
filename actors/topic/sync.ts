import { Refusal } from "../../protocol/errors.ts";
import { readBodies } from "../../store/bodies.ts";
import {
  type CommitPlace,
  commitPlaces,
  type CommitRow,
  commits,
  records,
  type TopicRow,
} from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import { inRuns } from "../in_runs.ts";
import { OUTFLOW } from "../memory.ts";
import { fillGaps } from "./regenerate.ts";
import { difference, missingCommits, reachOf, type Span } from "./walk.ts";

const PAGE = { events: 1024, bytes: 1024 * 1024 };

/** What a peer has of a topic, and what it wants: by default, the current heads. */
export interface TopicSyncReq {
  known_heads: readonly string[];
  target_heads?: readonly string[];
}

/** A topic event as it was published. */
export interface StoredEvent {
  id: string;
  offset: number;
  bytes: Uint8Array;
}

/** The answer to one {@linkcode TopicSyncReq}, fixed as of one state of the topic. */
export class TopicSync {
  readonly topic: TopicRow | undefined;
  readonly #view: View;
  readonly #workspace: string;
  readonly #known: CommitRow[];
  readonly #targets: CommitRow[];

  private constructor(
    view: View,
    workspace: string,
    topic: TopicRow | undefined,
    known: CommitRow[],
    targets: CommitRow[],
  ) {
    this.#view = view;
    this.#workspace = workspace;
    this.topic = topic;
    this.#known = known;
    this.#targets = targets;
  }

  /** @throws {Refusal} `missing_parents` if a target is not in the topic. */
  static async open(
    view: View,
    workspace: string,
    topic: TopicRow | undefined,
    request: TopicSyncReq,
  ): Promise<TopicSync> {
    const { known_heads: knownIds, target_heads: targetIds = [] } = request;
    const rows = view.fresh().rows(commits, topic?.number ?? 0);
    const [known, targets] = [await rows.getAll(knownIds), await rows.getAll(targetIds)];
    const missing = targetIds.filter((_, index) => !targets[index]);
    if (missing.length > 0) throw missingCommits(missing, "target only commits that it holds");
    return new TopicSync(
      view,
      workspace,
      topic,
      known.filter((row) => !!row),
      targets as CommitRow[],
    );
  }

  /** The missing events, parents first, a page at a time. */
  async *events(): AsyncGenerator<StoredEvent[]> {
    const { topic } = this;
    if (!topic) return;
    const rows = this.#view.rows(commits, topic.number);
    // What a later refresh hides is still sent: its replacement is not part of this answer.
    const isHidden = ({ hidden_offset }: CommitPlace) =>
      (hidden_offset ?? Infinity) <= topic.offset;

    const isCommit = (row: CommitRow) => !row.certificate;
    const known = reachOf(this.#known.filter(isCommit), topic.hidden_floor);
    const everything = this.#targets.length === 0;
    const wanted = everything
      ? { tips: Object.values(topic.heads), floor: this.#known.some(isCommit) ? 0 : topic.length }
      : reachOf(this.#targets.filter(isCommit));
    const spans = await difference(rows, wanted, known, isHidden);

    const after = lastCertificate(this.#known);
    const upTo = everything ? topic.last_certificate : lastCertificate(this.#targets);
    if (upTo > after) {
      const between = "AND certificate = 1 AND position > ? AND position <= ?";
      for (const { position } of await rows.select(between, [after, upTo])) {
        spans.push([position, position]);
      }
      spans.sort(([a], [b]) => a - b);
    }
    yield* readSpans(
      this.#view,
      this.#workspace,
      topic,
      spans,
      (row) => row.certificate ? row.position > after && row.position <= upTo : !isHidden(row),
    );
  }
}

function lastCertificate(rows: CommitRow[]): number {
  return rows.reduce((last, row) => row.certificate ? Math.max(last, row.position) : last, 0);
}

/** The events in these spans, which are in order and may overlap, that `keep` lets through. */
export async function* readSpans(
  view: View,
  workspace: string,
  topic: TopicRow,
  spans: readonly Span[],
  keep: (row: CommitPlace) => boolean,
): AsyncGenerator<StoredEvent[]> {
  const end = spans.reduce((most, [, last]) => Math.max(most, last), 0);
  for (let index = 0, next = 1; next <= end;) {
    while (spans[index][1] < next) index++;
    const page = await view.rows(commitPlaces, topic.number).select(
      "AND position >= ? AND position <= ? ORDER BY position LIMIT ?",
      [Math.max(next, spans[index][0]), end, PAGE.events],
    );
    const chosen = page.filter((row) => {
      while (spans[index][1] < row.position) index++;
      return spans[index][0] <= row.position && keep(row);
    });
    for (const run of inRuns(chosen, PAGE.bytes)) yield await readEvents(view, workspace, run);
    next = (page.at(-1)?.position ?? end) + 1;
  }
}

/** Regenerates the events of these commits. */
export async function readEvents(
  view: View,
  workspace: string,
  rows: readonly CommitPlace[],
): Promise<StoredEvent[]> {
  using _room = await OUTFLOW.roomFor(view.tenant, rows);
  const page = view.fresh();
  const stripped = await readBodies(page, records, rows.map((row) => row.offset));
  const bodies = await fillGaps(
    page,
    rows.map((row, index) => ({
      offset: row.offset,
      kind: "topic_event",
      workspace,
      body: stripped[index] ?? gone(row),
    })),
  );
  return rows.map((row, index) => ({
    id: row.commit_id,
    offset: row.offset,
    bytes: bodies[index],
  }));
}

export function gone({ commit_id }: CommitPlace): never {
  throw new Refusal("offset_gone", `A refresh has hidden the commit ${commit_id}; sync the topic.`);
}
