import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { useConsole } from "../context.ts";
import { formatDay, formatNumber } from "../format.ts";
import { useKeys } from "../hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { Failure } from "../parts/page.tsx";
import { entriesOf, isInteraction } from "./entries.ts";
import { Feed, type Source } from "./feed.ts";
import { Row } from "./row.tsx";
import { useSteadyScroll } from "./scroll.ts";

/** In a flood of requests, the list is left to its own poll. */
const SETTLE_MS = 200;

interface Props {
  source: Source;
  /** Events of another subject to mix in, as far back as one step finds them. */
  beside?: Source;
  /** Shown while there is no event. */
  children: ComponentChildren;
}

/** Draws a feed. Give it a new `key` for a new source. */
export function Stream({ source, beside, children }: Props) {
  const { session, pending } = useConsole();
  const [, setDrawn] = useState({});
  const draw = () => setDrawn({});
  const feeds = useMemo(
    () =>
      (beside ? [source, beside] : [source]).map((one) => new Feed(session.connection, one, draw)),
    [],
  );
  const [feed, other] = feeds;
  const scroller = useRef<HTMLDivElement>(null);
  const onScroll = useSteadyScroll(scroller, feed, draw);

  useEffect(() => {
    for (const one of feeds) one.latest();
    return () => feeds.forEach((one) => one.close());
  }, []);

  function move(by: number) {
    const links = [...scroller.current!.querySelectorAll<HTMLElement>("a.open")];
    const row = document.activeElement?.closest(".row") ??
      scroller.current!.querySelector(".row.selected");
    const at = links.findIndex((link) => row?.contains(link));
    links[at < 0 ? links.length - 1 : at + by]?.focus();
  }
  useKeys({ j: () => move(1), k: () => move(-1) });

  const { from, live, busy } = feed;
  const to = live ? Infinity : feed.items.at(-1)?.offset ?? 0;
  const mixed = other?.items.filter(({ offset }) => offset >= from && offset <= to) ?? [];
  const items = [...feed.items, ...mixed].sort((a, b) => a.offset - b.offset);
  const entries = entriesOf(items);
  const waiting = new Set(pending.value?.map(({ offset }) => offset));
  // So that a new request gets its buttons without waiting for the next poll.
  const lastAsked = items.findLast((item) => isInteraction(item.envelope.event_type))?.offset;
  useEffect(() => {
    if (!lastAsked || waiting.has(lastAsked)) return;
    const timer = setTimeout(pending.reload, SETTLE_MS);
    return () => clearTimeout(timer);
  }, [lastAsked]);
  const started = from !== Infinity;
  return (
    <div class="stream">
      <Failure error={feed.error ?? other?.error} />
      <div class="scroller" ref={scroller} onScroll={onScroll}>
        {started && from > 0 && (
          <p class="edge">
            <button type="button" aria-disabled={busy} onClick={() => busy || feed.earlier()}>
              {source.test ? "Search earlier" : "Show earlier"}
            </button>
            {source.test && <span>Searched back to offset {formatNumber(from)}</span>}
          </p>
        )}
        {!started && busy && <p class="loading">Loading…</p>}
        {started && items.length === 0 && children}
        <ol aria-label="Events">
          {entries.map((entry, at) => {
            const day = formatDay(entry.first.accepted_at);
            const sameDay = at > 0 && day === formatDay(entries[at - 1].first.accepted_at);
            return (
              <li key={entry.first.offset} data-offset={entry.first.offset}>
                {!sameDay && <p class="rule">{day}</p>}
                <Row entry={entry} live={live} waiting={waiting.has(entry.first.offset)} />
              </li>
            );
          })}
        </ol>
        {started && !live && (
          <p class="edge">
            <button type="button" aria-disabled={busy} onClick={() => busy || feed.later()}>
              Show later
            </button>
          </p>
        )}
      </div>
      {!busy && !(live && feed.atEnd) && (
        <button
          type="button"
          class="primary jump"
          onClick={() => feed.latest()}
        >
          <Icon name="down" />Jump to latest
        </button>
      )}
    </div>
  );
}
