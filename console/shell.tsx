import { useEffect, useRef, useState } from "preact/hooks";
import { listPending } from "../client/events/resolution.ts";
import { workspacePrefix } from "../protocol/envelope/subject.ts";
import { Refusal } from "../protocol/errors.ts";
import { ConsoleContext } from "./context.ts";
import { useLoad } from "./hooks.ts";
import { Inspector } from "./inspector/mod.tsx";
import { Navigation, VIEWS } from "./navigation.tsx";
import { Failure } from "./parts/page.tsx";
import { usePlace } from "./place.ts";
import { usePulse } from "./pulse.ts";
import type { Session } from "./session.ts";
import { Timeline } from "./timeline/mod.tsx";
import { Approvals } from "./views/approvals.tsx";
import { Consumers } from "./views/consumers.tsx";
import { Keys } from "./views/keys.tsx";
import { Refusals } from "./views/refusals.tsx";
import { Status } from "./views/status.tsx";
import { Topics } from "./views/topics.tsx";

/** The frame around every view, and what is watched whichever is open. */
export function Shell({ session, leave }: { session: Session; leave(why?: Error): void }) {
  const asked = usePlace();
  const [signing, setSigning] = useState(session.publisher && session);
  const main = useRef<HTMLElement>(null);
  const pulse = usePulse(session);
  const { workspace, workspaces } = useWorkspaces(session, asked.workspace);
  const prefix = workspacePrefix(session.tenant, workspace ?? "default");
  const pending = useLoad(
    (signal) =>
      workspace && session.sees(workspace, `${prefix}.thread.>`)
        ? listPending(session.connection, workspace, { signal })
        : undefined,
    [workspace],
    2000,
  );
  const view = VIEWS.find((name) => name === asked.view) ?? "timeline";
  const waiting = pending.value?.length ?? 0;

  useEffect(() => {
    if (pulse.error instanceof Refusal && pulse.error.status === 401) leave(pulse.error);
  }, [pulse.error]);

  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${
      workspace ?? session.tenant
    } · Countersign`;
  }, [waiting, workspace]);

  if (!workspace) return <Failure error={pulse.error} />;
  const place = { ...asked, view, workspace };
  const content = {
    timeline: <Timeline />,
    approvals: <Approvals />,
    topics: <Topics />,
    consumers: <Consumers />,
    refusals: <Refusals />,
    keys: <Keys />,
    status: <Status pulse={pulse} />,
  }[view];
  return (
    <ConsoleContext.Provider value={{ session, place, prefix, pending, signing, setSigning }}>
      <div class="shell">
        <button type="button" class="skip" onClick={() => main.current!.focus()}>
          Skip to content
        </button>
        <Navigation workspaces={workspaces} waiting={waiting} leave={() => leave()} />
        <main key={workspace} ref={main} tabIndex={-1}>
          <Failure error={pulse.error} />
          {content}
        </main>
        {place.event && <Inspector offset={place.event} workspace={place.from ?? workspace} />}
      </div>
    </ConsoleContext.Provider>
  );
}

/** The workspaces to choose from, and the one to show: by default, the first of the user's own. */
function useWorkspaces(session: Session, asked?: string) {
  const first = useRef<string | undefined>(undefined);
  const { value } = useLoad(
    async (signal) => {
      if (!session.can("event.read") && !session.can("topic.list")) {
        return session.caller.workspaces ?? [];
      }
      const options = { query: { limit: 1000 }, signal };
      const page = await session.connection.json<{ workspaces: string[] }>(
        "GET",
        "workspaces",
        options,
      );
      return page.workspaces;
    },
    [],
    5000,
  );
  first.current ??= value?.find((name) => name !== "system");
  const workspace = asked ?? first.current ??
    (value && (session.caller.workspaces?.[0] ?? "default"));
  return { workspace, workspaces: [...new Set([...value ?? [], workspace ?? "default"])].sort() };
}
