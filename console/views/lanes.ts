/** Lays a DAG out in lanes, one commit a row, newest first. */

/** A line from a commit's row down to a parent's, which runs in the lane `via` between them. */
export interface Edge {
  from: number;
  to: number;
  via: number;
}

export interface Layout {
  /** Each row's lane. */
  lanes: number[];
  edges: Edge[];
  width: number;
}

/** Parents that are not among the commits get no edge. No edge passes through another commit. */
export function layOut(commits: readonly { position: number; parents: number[] }[]): Layout {
  const rows = new Map(commits.map(({ position }, row) => [position, row]));
  /** For each lane, the row that it is running down to. */
  const awaited: (number | undefined)[] = [];
  const laneFor = (row: number) =>
    [awaited.indexOf(row), awaited.indexOf(undefined), awaited.length].find((lane) => lane >= 0)!;

  const edges: Edge[] = [];
  const lanes = commits.map(({ parents }, from) => {
    const lane = laneFor(from);
    awaited[lane] = undefined;
    for (const [other, row] of awaited.entries()) if (row === from) awaited[other] = undefined;
    const below = parents.flatMap((parent) => rows.get(parent) ?? []).sort((a, b) => a - b);
    for (const [at, to] of below.entries()) {
      const via = at === 0 ? lane : laneFor(to);
      awaited[via] = to;
      edges.push({ from, to, via });
    }
    return lane;
  });
  return { lanes, edges, width: awaited.length };
}
