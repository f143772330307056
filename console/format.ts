const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

const UNITS = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000]] as const;

export const formatNumber = NUMBER.format;

/** `1 commit`, `2 commits`. */
export function counted(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatClock(time: string | number): string {
  return CLOCK.format(new Date(time));
}

export function formatDay(time: string): string {
  return DAY.format(new Date(time));
}

export function formatMoment(time: string): string {
  return `${formatDay(time)}, ${formatClock(time)}`;
}

/** In its largest unit: `340 ms`, `1.5 s`, `29 d`. */
export function formatDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["ms", 1];
  const amount = ms / size;
  return `${formatNumber(amount < 10 ? amount : Math.round(amount))} ${unit}`;
}

/** Enough of a key id or a hash to tell it from its neighbours. */
export function shortId(id: string): string {
  return id.length > 14 ? `${id.slice(0, 10)}…` : id;
}

/** `key_revoked` as `Key revoked`. */
export function sentence(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");
}

/** One of the stylesheet's six hues, always the same for a name. */
export function hueOf(name: string): string {
  return `hue-${
    [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)!) % 997, 0) % 6
  }`;
}
