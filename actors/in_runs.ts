/** Cuts rows into runs of about this many bytes, so that a large answer is never held whole. */
export function* inRuns<Row extends { size: number }>(
  rows: readonly Row[],
  bytes: number,
): Generator<Row[]> {
  for (let start = 0, end = 0; start < rows.length; start = end) {
    for (let size = 0; end < rows.length && size < bytes;) size += rows[end++].size;
    yield rows.slice(start, end);
  }
}
