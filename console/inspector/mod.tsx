import { useLayoutEffect, useRef } from "preact/hooks";
import { read } from "../../client/events/reader.ts";
import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { workspacePrefix } from "../../protocol/envelope/subject.ts";
import { useConsole } from "../context.ts";
import { formatMoment, formatNumber } from "../format.ts";
import { useKeys, useLoad } from "../hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { Facts, Loading } from "../parts/page.tsx";
import { linkToEvent } from "../place.ts";
import { Json } from "./json.tsx";
import { Signers } from "./signers.tsx";

/** One event in full: who signed it, on whose authority, and its JSON. */
export function Inspector({ offset, workspace }: { offset: number; workspace: string }) {
  const { session, place } = useConsole();
  const panel = useRef<HTMLElement>(null);
  const close = linkToEvent(place);
  useKeys({ Escape: () => location.hash = close });

  const opener = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => {
    opener.current = document.activeElement as HTMLElement;
    panel.current!.focus();
  }, [offset]);
  useLayoutEffect(() => () =>
    // Once the panel has gone, and unless the person has moved on to something else.
    queueMicrotask(() => document.activeElement === document.body && opener.current?.focus()), []);

  const event = useLoad(async (signal): Promise<EnvelopeItem> => {
    if (session.sees(workspace, `${workspacePrefix(session.tenant, workspace)}.>`)) {
      const query = { workspace, offset: offset - 1, before: offset + 1, signal };
      for await (const item of read(session.connection, query)) return item;
    }
    throw new Error(`${workspace} has no event at this offset that your key may see.`);
  }, [workspace, offset]);

  return (
    <aside class="inspector" aria-label="Event" ref={panel} tabIndex={-1}>
      <header class="heading">
        <h2>{event.value?.envelope.event_type ?? "Event"}</h2>
        <a class="button quiet" href={close} aria-label="Close">
          <Icon name="close" />
        </a>
      </header>
      <div class="scroller" key={offset}>
        <Loading of={event}>
          {(item) => (
            <>
              <Signers item={item} workspace={workspace} />
              <h3>As the broker tells it</h3>
              <Facts
                of={[
                  ["Offset", formatNumber(item.offset)],
                  ["Accepted", formatMoment(item.accepted_at)],
                  [
                    "Subject",
                    <code key="subject">
                      {item.subject.split(/(?<=\.)/).map((token) => [token, <wbr key="break" />])}
                    </code>,
                  ],
                ]}
              />
              <Json title="Envelope" value={item.envelope} file={`event-${offset}.json`} />
            </>
          )}
        </Loading>
      </div>
    </aside>
  );
}
