import { Consumer, type ConsumerState } from "../../client/events/consumer.ts";
import { allows } from "../../protocol/keys/authority.ts";
import { useConsole } from "../context.ts";
import { counted, formatDuration, formatNumber } from "../format.ts";
import { useAction, useLoad } from "../hooks.ts";
import { Barred, Empty, Failure, Heading, Loading } from "../parts/page.tsx";
import { Paged } from "../parts/pager.tsx";
import { Stat } from "../parts/stat.tsx";
import { linkToEvent } from "../place.ts";

/** Where the broker stops counting. */
const MOST = { waiting: 10_000, parked: 1000 };
const PARKED_SHOWN = 12;

/** Durable consumers and their backlog. */
export function Consumers() {
  const { session, place: { workspace } } = useConsole();
  const allowed = session.can("event.consume") && allows(session.caller.workspaces, workspace);
  const list = useLoad<{ consumers: ConsumerState[] }>(
    (signal) =>
      allowed
        ? session.connection.json("GET", `workspaces/${workspace}/consumers`, { signal })
        : undefined,
    [],
    2000,
  );
  return (
    <section class="column">
      <Heading title="Consumers" about="Durable queues that workers share, and their backlog." />
      <div class="scroller page">
        {!allowed ? <Barred needs="event.consume" /> : (
          <Loading of={list}>
            {({ consumers }) =>
              consumers.length === 0
                ? (
                  <Empty icon="consumers" title="No consumers">
                    <code>countersign consume</code> starts one.
                  </Empty>
                )
                : (
                  <Paged items={consumers} size={25}>
                    {(page) =>
                      page.map((one) => <Backlog key={one.name} of={one} reload={list.reload} />)}
                  </Paged>
                )}
          </Loading>
        )}
      </div>
    </section>
  );
}

function Backlog({ of, reload }: { of: ConsumerState; reload(): void }) {
  const { session, place, prefix } = useConsole();
  const { name, subject, waiting, in_flight, parked } = of;
  const retry = useAction(async () => {
    const consumer = new Consumer(session.connection, place.workspace, name);
    await consumer.retry(parked.map(({ offset }) => offset));
    reload();
  });
  const upTo = (count: number, most: number) => formatNumber(count) + (count >= most ? "+" : "");
  return (
    <article class="card consumer" aria-label={name}>
      <header>
        <div>
          <h2>{name}</h2>
          <p>
            <code title={subject}>{subject.replace(`${prefix}.`, "")}</code>
          </p>
          <p class="muted small">
            Up to {counted(of.max_deliveries, "attempt")}, with {formatDuration(of.ack_wait_ms)}
            {" "}
            to acknowledge
          </p>
        </div>
        <dl class="stats">
          <Stat name="Waiting" value={upTo(waiting, MOST.waiting)} />
          <Stat name="In flight" value={formatNumber(in_flight)} />
          <Stat name="Parked" value={upTo(parked.length, MOST.parked)} bad={parked.length > 0} />
        </dl>
      </header>
      {parked.length > 0 && (
        <footer>
          <span class="muted">Out of attempts:</span>
          {parked.slice(0, PARKED_SHOWN).map(({ offset }) => (
            <a key={offset} href={linkToEvent(place, offset)}>event {offset}</a>
          ))}
          {parked.length > PARKED_SHOWN && "…"}
          <button type="button" disabled={retry.busy} onClick={() => retry.run()}>
            Retry parked
          </button>
          <Failure error={retry.error} />
        </footer>
      )}
    </article>
  );
}
