import { useState } from "preact/hooks";
import { workspacePrefix } from "../../protocol/envelope/subject.ts";
import { useConsole } from "../context.ts";
import { Barred, Empty, Heading, NavLink } from "../parts/page.tsx";
import { isRefusal } from "../timeline/audit.tsx";
import { Stream } from "../timeline/stream.tsx";

/** What the broker turned away, from the audit trail of this workspace or of `system`. */
export function Refusals() {
  const { session, place } = useConsole();
  const [whole, setWhole] = useState(false);
  const workspace = place.part === "system" ? "system" : place.workspace;
  const subject = `${workspacePrefix(session.tenant, workspace)}.audit.>`;
  const here = { view: place.view, workspace: place.workspace };
  return (
    <section class="column">
      <Heading title="Refusals" about="Those that concern no workspace are recorded in system.">
        <label class="check">
          <input type="checkbox" checked={whole} onChange={() => setWhole(!whole)} />
          Whole audit trail
        </label>
        {place.workspace !== "system" && (
          <nav class="tabs" aria-label="Recorded in">
            <NavLink to={here} current={workspace !== "system"}>{place.workspace}</NavLink>
            <NavLink to={{ ...here, part: "system" }} current={workspace === "system"}>
              system
            </NavLink>
          </nav>
        )}
      </Heading>
      {!session.sees(workspace, subject) ? <Barred needs="event.read" /> : (
        <Stream
          key={subject + whole}
          source={{ workspace, subject, test: whole ? undefined : isRefusal }}
        >
          <Empty icon="refusals" title={whole ? "Nothing is recorded" : "Nothing was refused"}>
            A bad signature, a missing right or a malformed event would appear here.
          </Empty>
        </Stream>
      )}
    </section>
  );
}
