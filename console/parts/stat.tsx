/** A figure under its name, for a `<dl class="stats">`. */
export function Stat({ name, value, bad }: { name: string; value: string; bad?: boolean }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd class={bad ? "failed" : undefined}>{value}</dd>
    </div>
  );
}
