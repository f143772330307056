import type { Checkpoint } from "../../protocol/keys/statements.ts";
import type { LogStatus } from "../../protocol/log/status.ts";
import { useConsole } from "../context.ts";
import { counted, formatDuration, formatMoment, formatNumber, sentence } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { Badge, Facts, Failure, Heading, Loading } from "../parts/page.tsx";
import { Save } from "../parts/save.tsx";
import { Stat } from "../parts/stat.tsx";
import { type Pulse, PULSE_MS } from "../pulse.ts";
import { Plot, ratesOf } from "./plot.tsx";

/** How the tenant's log is doing: its pace, its latest checkpoint, and its followers. */
export function Status({ pulse: { value: checkpoints = [] } }: { pulse: Pulse }) {
  const { session } = useConsole();
  const status = useLoad<LogStatus>(
    (signal) => session.connection.json("GET", "status", { signal }),
    [],
    PULSE_MS,
  );
  const latest = checkpoints.at(-1);
  const rates = ratesOf(checkpoints);
  const pace = rates.at(-1)?.perSecond;
  return (
    <section class="column">
      <Heading title="Status" about={`The log of ${session.tenant}, across all its workspaces.`} />
      <div class="scroller page">
        <section class="card">
          <dl class="stats">
            <Stat name="Offset" value={latest ? formatNumber(latest.offset) : "–"} />
            <Stat name="Records a second" value={pace === undefined ? "–" : formatNumber(pace)} />
            <Stat name="Role" value={sentence(status.value?.role ?? "–")} />
            <Stat name="Epoch" value={String(latest?.epoch ?? "–")} />
          </dl>
        </section>
        <section class="card">
          <h2>Throughput</h2>
          <p class="muted small">Records a second, measured while this page is open.</p>
          <Plot rates={rates} />
        </section>
        {latest && <Latest checkpoint={latest} />}
        <section class="card" aria-label="Replication">
          <h2>Replication</h2>
          <Loading of={status}>{(log) => <Replication log={log} />}</Loading>
        </section>
      </div>
    </section>
  );
}

function Latest({ checkpoint }: { checkpoint: Checkpoint }) {
  const { tenant_id, offset, events_hash, created_at, signer_key_id } = checkpoint;
  return (
    <section class="card">
      <h2>
        Checkpoint
        <Save text={JSON.stringify(checkpoint)} file={`${tenant_id}-checkpoint-${offset}.json`}>
          Save checkpoint
        </Save>
      </h2>
      <p class="muted small">
        Keep one elsewhere, and <code>countersign verify</code>{" "}
        will notice any change to the history that it covers.
      </p>
      <Facts
        of={[
          ["Offset", formatNumber(offset)],
          ["Hash", <code key="hash">{events_hash}</code>],
          ["Signed", formatMoment(created_at)],
          ["By", <code key="key">{signer_key_id}</code>],
        ]}
      />
    </section>
  );
}

function Replication({ log }: { log: LogStatus }) {
  const { leader, lag, fault, followers, min_followers, retention, horizon } = log;
  const behind = (records: number) =>
    records > 0
      ? <Badge tone="warn">{counted(records, "record")} behind</Badge>
      : <Badge tone="good">up to date</Badge>;
  return (
    <>
      <Failure error={fault ? new Error(`Replication has stopped. ${fault.detail}`) : undefined} />
      <Facts
        of={[
          ["Leader", leader ?? undefined],
          ["This copy", lag === null ? undefined : behind(lag)],
          [
            "Followers",
            followers.length === 0 ? "None" : followers.map(({ key_id, offset }) => (
              <p key={key_id}>
                <code>{key_id}</code> {behind(log.offset - offset)}
              </p>
            )),
          ],
          ["Writes await", min_followers ? counted(min_followers, "follower") : undefined],
          ["Retention", retention ? formatDuration(retention.ms) : "Everything is kept"],
          ["Held back by", retention?.held_by ?? undefined],
          ["Removed up to", horizon ? `offset ${formatNumber(horizon)}` : undefined],
        ]}
      />
    </>
  );
}
