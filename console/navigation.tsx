import { useConsole } from "./context.ts";
import { sentence } from "./format.ts";
import { SigningKey } from "./parts/credential.tsx";
import { Icon } from "./parts/icon.tsx";
import { Brand, NavLink } from "./parts/page.tsx";
import { linkTo } from "./place.ts";

export const VIEWS = [
  "timeline",
  "approvals",
  "topics",
  "consumers",
  "refusals",
  "keys",
  "status",
] as const;

interface Props {
  workspaces: string[];
  /** How many requests await an answer. */
  waiting: number;
  leave(): void;
}

export function Navigation({ workspaces, waiting, leave }: Props) {
  const { session, place: { view, workspace } } = useConsole();
  return (
    <header class="sidebar">
      <Brand />
      <label class="workspace">
        <span>Workspace of {session.tenant}</span>
        <select
          value={workspace}
          onChange={(event) =>
            location.hash = linkTo({ view, workspace: event.currentTarget.value })}
        >
          {workspaces.map((name) => <option key={name}>{name}</option>)}
        </select>
      </label>
      <nav aria-label="Views">
        {VIEWS.map((name) => (
          <NavLink key={name} to={{ view: name, workspace }} current={name === view}>
            <Icon name={name} />
            <span>{sentence(name)}</span>
            {name === "approvals" && waiting > 0 && (
              <span class="count">{waiting > 99 ? "99+" : waiting}</span>
            )}
          </NavLink>
        ))}
      </nav>
      <footer>
        <SigningKey />
        <button type="button" class="quiet" onClick={leave}>
          <Icon name="leave" />
          <span>Sign out</span>
        </button>
      </footer>
    </header>
  );
}
