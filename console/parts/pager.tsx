/** Long lists are shown a page at a time, so the page's size does not depend on theirs. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

/** Where a page starts, and a function that draws its buttons, given where the next one does. */
export function usePages<Cursor>(
  labels = ["Previous", "Next"],
): [start: Cursor | undefined, buttons: (next?: Cursor | null) => ComponentChildren] {
  const [starts, setStarts] = useState<Cursor[]>([]);
  const buttons = (next?: Cursor | null) =>
    (starts.length > 0 || !!next) && (
      <div class="pager">
        <button
          type="button"
          disabled={!starts.length}
          onClick={() => setStarts(starts.slice(0, -1))}
        >
          {labels[0]}
        </button>
        <button type="button" disabled={!next} onClick={() => setStarts([...starts, next!])}>
          {labels[1]}
        </button>
      </div>
    );
  return [starts.at(-1), buttons];
}

/** Pages through a list that is all in memory. */
export function Paged<Item>(
  { items, size, children }: {
    items: Item[];
    size: number;
    children(page: Item[]): ComponentChildren;
  },
) {
  const [start = 0, buttons] = usePages<number>();
  const end = start + size;
  return <>{children(items.slice(start, end))}{buttons(end < items.length ? end : null)}</>;
}
