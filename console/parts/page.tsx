/** The small pieces that views are built from. */
import type { ComponentChildren } from "preact";
import type { Loaded } from "../hooks.ts";
import { linkTo, type Place } from "../place.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

type Children = { children?: ComponentChildren };

export function Brand() {
  return (
    <p class="brand">
      <img src="console/icon.svg" alt="" width="26" height="26" />
      <span>Countersign</span>
    </p>
  );
}

/** A view's title, with its controls beside it. */
export function Heading({ title, about, children }: { title: string; about?: string } & Children) {
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {about && <p class="muted">{about}</p>}
      </div>
      {children}
    </header>
  );
}

export function NavLink({ to, current, children }: { to: Place; current: boolean } & Children) {
  return <a href={linkTo(to)} aria-current={current ? "page" : undefined}>{children}</a>;
}

export function Badge({ tone = "plain", children }: { tone?: Tone } & Children) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Failure({ error }: { error?: Error }) {
  return error
    ? (
      <p class="notice bad" role="alert">
        <Icon name="warning" />
        {error.message}
      </p>
    )
    : null;
}

export function Empty({ icon, title, children }: { icon: IconName; title: string } & Children) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p class="muted">{children}</p>
    </div>
  );
}

/** Stands in for a view that the key has no right to. */
export function Barred({ needs }: { needs: string }) {
  return (
    <Empty icon="shield" title="This key cannot see this">
      Sign in with a key that has <code>{needs}</code> here.
    </Empty>
  );
}

/** Draws what has loaded, below its latest failure if any. */
export function Loading<T>(
  { of, children }: { of: Loaded<T>; children(value: T): ComponentChildren },
) {
  return (
    <>
      <Failure error={of.error} />
      {of.value !== undefined ? children(of.value) : !of.error && <p class="loading">Loading…</p>}
    </>
  );
}

/** Names and their values. A pair without a value is left out. */
export function Facts({ of }: { of: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {of.filter(([, value]) => value !== undefined).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Search(
  { label, value, onChange }: { label: string; value: string; onChange(text: string): void },
) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}
