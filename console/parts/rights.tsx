import { limitsOf } from "../../client/key_tree.ts";
import type { Delegation } from "../../protocol/keys/statements.ts";
import { oneLine } from "./text.tsx";

/** What a delegation gives, and within what limits. */
export function Rights({ of }: { of: Delegation }) {
  return (
    <div class="rights">
      <p>{of.capabilities.map((name, at) => <code key={at}>{oneLine(name)}</code>)}</p>
      <p class="muted">
        {limitsOf(of).map(([name, values]) => `${name}: ${oneLine(values, 600)}`).join(" · ")}
      </p>
    </div>
  );
}
