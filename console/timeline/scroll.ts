import { useLayoutEffect, useRef } from "preact/hooks";
import type { Feed } from "./feed.ts";

/** How near the bottom still counts as being at it. */
const SLACK_PX = 40;

/** Keeps the newest event in sight; or, once the reader has scrolled away, the one they are on. */
export function useSteadyScroll(
  scroller: { current: HTMLElement | null },
  feed: Feed,
  draw: () => void,
) {
  const anchor = useRef<{ row: Element; top: number } | undefined>(undefined);
  const scrolledTo = useRef(0);

  function remember() {
    const box = scroller.current!;
    const edge = box.getBoundingClientRect().top;
    const row = [...box.querySelectorAll(".row")]
      .find((row) => row.getBoundingClientRect().top >= edge);
    anchor.current = row && { row, top: row.getBoundingClientRect().top };
    scrolledTo.current = box.scrollTop;
  }

  function settle() {
    const box = scroller.current!;
    const { row, top = 0 } = anchor.current ?? {};
    // A scroll that is yet to be reported is the reader's, and stands.
    const moved = box.scrollTop - scrolledTo.current;
    // A button that allows something must not slide away as it is pressed, nor another take its place.
    const answering = box.querySelector("form.answer:is(:hover, :focus-within)");
    if (feed.atEnd && feed.live && !answering) box.scrollTop = box.scrollHeight;
    else if (row?.isConnected) box.scrollTop += row.getBoundingClientRect().top - top + moved;
    remember();
  }

  useLayoutEffect(settle);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => feed.atEnd && settle());
    for (const part of [scroller.current!, scroller.current!.querySelector("ol")!]) {
      observer.observe(part);
    }
    return () => observer.disconnect();
  }, []);

  return function onScroll() {
    const { scrollHeight, scrollTop, clientHeight } = scroller.current!;
    const atBottom = scrollHeight - scrollTop - clientHeight < SLACK_PX;
    // Only scrolling up leaves the end. Content that grows below does not.
    const atEnd = feed.live && (atBottom || (feed.atEnd && scrollTop >= scrolledTo.current));
    remember();
    if (atEnd === feed.atEnd) return;
    feed.atEnd = atEnd;
    draw();
  };
}
