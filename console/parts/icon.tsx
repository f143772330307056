const dot = (x: number, y: number, r: number) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const SHIELD = "M10 2.5l6.5 2.3v5c0 3.6-2.6 6.4-6.5 7.7C6.1 16.2 3.5 13.4 3.5 9.8v-5z";

/** Strokes on a grid of 20. */
const PATHS = {
  timeline: "M3 4h14v10H9l-3.5 3v-3H3zM6.5 7.5h7M6.5 10.5h4",
  approvals: `${dot(10, 10, 7.5)}M6.7 10.2l2.3 2.3 4.3-4.7`,
  topics: `${dot(6, 4.5, 2)}${dot(6, 15.5, 2)}${
    dot(14.5, 6.5, 2)
  }M6 6.5v7M14.5 8.5c0 3-8.5 2-8.5 5`,
  consumers: "M3 11l2.5-7h9l2.5 7v5H3zM3 11h4l1 2h4l1-2h4",
  refusals: `${dot(10, 10, 7.5)}M4.7 4.7l10.6 10.6`,
  keys: `${dot(6.5, 13.5, 3.5)}M9 11l7.5-7.5M14 6l2.5 2.5M11.8 8.2l1.7 1.7`,
  status: "M2.5 10.5h3.2L8 4l4 12 2.3-5.5h3.2",
  leave: "M8 3.5H4v13h4M13 6.5l3.5 3.5-3.5 3.5M16.5 10H8",
  tool: "M4 6l4 4-4 4M10.5 14.5H16",
  command: "M11 2.5L4.5 11.5H10l-1 6 6.5-9H10z",
  question: "M7 7.3a3 3 0 1 1 4.6 2.6c-1 .6-1.6 1.1-1.6 2.4M10 15.7v.1",
  decision: "M5 17.5V3h10.5L13 7l2.5 4H5",
  shield: SHIELD,
  verified: `${SHIELD}M7.2 10l2 2 3.7-4`,
  warning: "M10 3l7.8 13.5H2.2zM10 8.2v3.6M10 14.1v.1",
  dot: dot(10, 10, 2.5),
  close: "M5 5l10 10M15 5L5 15",
  down: "M10 4v12M5 11l5 5 5-5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
