import { useRef } from "preact/hooks";
import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { useConsole } from "../context.ts";
import { counted } from "../format.ts";

import { useProof } from "../inspector/signers.tsx";
import { Icon } from "../parts/icon.tsx";
import { Barred, Empty, Failure, Heading, Loading } from "../parts/page.tsx";
import { Paged } from "../parts/pager.tsx";
import { linkToEvent } from "../place.ts";
import { Row } from "../timeline/row.tsx";

/** How long after the pointer last moved the list may close its gaps. */
const STILL_MS = 3000;

/** The permissions and questions that await a person. */
export function Approvals() {
  const { session, prefix, pending, place: { workspace } } = useConsole();
  const waiting = pending.value?.length;
  const [items, onPointerMove] = useSteadyList(pending.value);
  return (
    <section class="column">
      <Heading
        title="Approvals"
        about={`${
          waiting ? `${counted(waiting, "request")} waiting. ` : ""
        }Answers are signed in this page.`}
      />
      <div class="scroller page" onPointerMove={onPointerMove}>
        {!session.sees(workspace, `${prefix}.thread.>`)
          ? <Barred needs="event.read" />
          : (
            <Loading of={pending}>
              {() =>
                items.length === 0
                  ? (
                    <Empty icon="approvals" title="Nothing is waiting">
                      An agent's permission requests and questions appear here.
                    </Empty>
                  )
                  : (
                    <Paged items={items} size={20}>
                      {(page) => page.map((item) => <Request key={item.offset} item={item} />)}
                    </Paged>
                  )}
            </Loading>
          )}
      </div>
    </section>
  );
}

/**
 * The requests, oldest first. So that no button slides under a pointer that was aimed at another,
 * new ones go at the end, and those that have ended stay while the pointer is moving.
 */
function useSteadyList(pending: EnvelopeItem[] = []): [EnvelopeItem[], () => void] {
  const list = useRef({ items: pending, movedAt: 0 }).current;
  const kept = Date.now() - list.movedAt < STILL_MS ? list.items : [];
  const byOffset = new Map([...kept, ...pending].map((item) => [item.offset, item]));
  list.items = [...byOffset.values()].sort((a, b) => a.offset - b.offset);
  return [list.items, () => list.movedAt = Date.now()];
}

function Request({ item }: { item: EnvelopeItem }) {
  const { place } = useConsole();
  const { value: proof, error } = useProof(item, place.workspace);
  return (
    <div class="card request">
      <Row entry={{ first: item, request: item, replies: [] }} live waiting />
      <footer>
        <Failure error={error} />
        {proof && (
          <a class={`seal ${proof.tone}`} href={linkToEvent(place, item.offset)}>
            <Icon name={proof.chain ? "verified" : "warning"} />
            {proof.title}
          </a>
        )}
      </footer>
    </div>
  );
}
