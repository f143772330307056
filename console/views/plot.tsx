import type { Checkpoint } from "../../protocol/keys/statements.ts";
import { formatDuration, formatNumber } from "../format.ts";

/** Records a second, on average, over the time between two checkpoints. */
export interface Rate {
  from: number;
  to: number;
  perSecond: number;
}

const SHORTEST_MS = 60_000;

export function ratesOf(checkpoints: readonly Checkpoint[]): Rate[] {
  return checkpoints.slice(1).map((later, at) => {
    const [from, to] = [checkpoints[at], later].map(({ created_at }) => Date.parse(created_at));
    return { from, to, perSecond: (later.offset - checkpoints[at].offset) * 1000 / (to - from) };
  });
}

/** A bar for each rate, as wide as the time that it covers. */
export function Plot({ rates }: { rates: Rate[] }) {
  const end = rates.at(-1)?.to ?? 0;
  const span = Math.ceil((end - (rates[0]?.from ?? 0)) / SHORTEST_MS || 1) * SHORTEST_MS;
  const peak = Math.max(0, ...rates.map(({ perSecond }) => perSecond));
  const power = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  const top = [1, 2, 4, 6, 8, 10].find((step) => step * power >= peak)! * power;
  const share = (part: number) => `${part * 100}%`;
  return (
    <figure class="plot">
      <div class="scale" aria-hidden="true">
        {[top, top / 2, 0].map((value) => <span key={value}>{formatNumber(value)}</span>)}
      </div>
      <svg role="img" aria-label={`Records a second, peaking at ${formatNumber(peak)}`}>
        {[0, 0.5, 1].map((at) => <line key={at} x2="100%" y1={share(at)} y2={share(at)} />)}
        {rates.map(({ from, to, perSecond }) => (
          <rect
            key={to}
            x={share(1 - (end - from) / span)}
            width={share((to - from) / span)}
            y={share(1 - perSecond / top)}
            height={share(perSecond / top)}
          >
            <title>{formatNumber(perSecond)} a second</title>
          </rect>
        ))}
      </svg>
      <figcaption>
        <span>{formatDuration(span)} ago</span>
        <span>now</span>
      </figcaption>
    </figure>
  );
}
