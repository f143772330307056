/** Messages are handled in runs, so what is known of this many offsets shares a row: a bit each. */
export const PAGE_OFFSETS = 32;

export function pageOf(offset: number): number {
  return Math.floor(offset / PAGE_OFFSETS);
}

export function bitOf(offset: number): number {
  return 1 << (offset % PAGE_OFFSETS);
}

/** The bits of these offsets, by page. */
export function bitsByPage(offsets: readonly number[]): Map<number, number> {
  const pages = new Map<number, number>();
  for (let at = 0; at < offsets.length;) {
    const page = pageOf(offsets[at]);
    let bits = pages.get(page) ?? 0;
    do bits |= bitOf(offsets[at++]); while (pageOf(offsets[at]) === page);
    pages.set(page, bits);
  }
  return pages;
}
