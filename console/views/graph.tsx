import { formatBytes } from "../../client/text.ts";
import { formatNumber, shortId } from "../format.ts";
import { Badge } from "../parts/page.tsx";
import { type Edge, layOut } from "./lanes.ts";

/** A commit as `GET W/topics/{topic}/commits` lists it. Its parents are positions. */
export interface ListedCommit {
  commit_id: string;
  position: number;
  parents: number[];
  offset: number;
  publisher: string;
  bytes: number;
  state: "head" | "ancestor" | "hidden" | "certificate";
}

/** In pixels. The stylesheet gives the table's rows the same height. */
const ROW = 36;
const LANE = 26;
const MOST_WIDTH = 320;

const LABELS = { head: "head", hidden: "hidden by a refresh", certificate: "certificate" };

/** A page of a topic's DAG as a picture, beside a table that says the same in words. */
export function Graph({ commits }: { commits: ListedCommit[] }) {
  const { lanes, edges, width } = layOut(commits);
  const gap = Math.min(LANE, MOST_WIDTH / width);
  const x = (lane: number) => LANE / 2 + lane * gap;
  const y = (row: number) => (row + 0.5) * ROW;
  const publishers = [...new Set(commits.map(({ publisher }) => publisher))].sort();
  const hue = (row: number) => `hue-${publishers.indexOf(commits[row].publisher) % 6}`;
  const oldest = commits.at(-1)!.position;

  function path({ from, to, via }: Edge): string {
    const bend = (a: number, b: number, row: number) =>
      `C${x(a)} ${y(row + 0.6)} ${x(b)} ${y(row + 0.4)} ${x(b)} ${y(row + 1)}`;
    const start = `M${x(lanes[from])} ${y(from)}`;
    if (to === from + 1) return start + bend(lanes[from], lanes[to], from);
    return `${start}${bend(lanes[from], via, from)}V${y(to - 1)}${bend(via, lanes[to], to - 1)}`;
  }

  return (
    <div class="card graph">
      <svg width={x(width - 1) + LANE / 2} height={commits.length * ROW} aria-hidden="true">
        {edges.map((edge) => <path key={`${edge.from} ${edge.to}`} class="link" d={path(edge)} />)}
        {commits.map(({ commit_id, parents, state }, row) => (
          <g key={commit_id} class={`${hue(row)} ${state}`}>
            {parents.some((parent) => parent < oldest) && (
              <path class="link beyond" d={`M${x(lanes[row])} ${y(row)}l${-LANE / 3} ${ROW / 2}`} />
            )}
            {state === "head" && <circle class="ring" cx={x(lanes[row])} cy={y(row)} r="10" />}
            <circle cx={x(lanes[row])} cy={y(row)} r="5.5" />
          </g>
        ))}
      </svg>
      <table aria-label="Commits">
        <thead>
          <tr>
            <th>Commit</th>
            <th class="wide">Publisher</th>
            <th class="wide">Parents</th>
            <th class="number wide">Size</th>
            <th class="number">Offset</th>
          </tr>
        </thead>
        <tbody>
          {commits.map(({ commit_id, publisher, parents, bytes, offset, state }, row) => (
            <tr key={commit_id}>
              <td>
                <code title={commit_id}>{shortId(commit_id)}</code>{" "}
                {state !== "ancestor" && (
                  <Badge tone={state === "head" ? "good" : "plain"}>{LABELS[state]}</Badge>
                )}
              </td>
              <td class="wide">
                <code class={hue(row)} title={publisher}>{shortId(publisher)}</code>
              </td>
              <td class="wide muted">
                {parents.length > 1 ? `merges ${parents.length}` : parents.length || "none"}
              </td>
              <td class="number wide muted">{formatBytes(bytes)}</td>
              <td class="number muted">{formatNumber(offset)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
