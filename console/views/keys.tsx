import { useState } from "preact/hooks";
import { type KeyBranch, keyTree } from "../../client/key_tree.ts";
import { listKeys } from "../../client/keys.ts";
import { useConsole } from "../context.ts";
import { formatDuration, shortId } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { Badge, Barred, Empty, Heading, Loading, Search } from "../parts/page.tsx";
import { Paged } from "../parts/pager.tsx";
import { Rights } from "../parts/rights.tsx";
import { Revoke } from "./revoke.tsx";

/** A key in the flattened tree. `rails` says, for each level above, whether more follow on it. */
interface Line {
  branch: KeyBranch;
  rails: boolean[];
  hasBelow: boolean;
}

/** The tree of roots and delegations. */
export function Keys() {
  const { session } = useConsole();
  const [sought, setSought] = useState("");
  const [activeOnly, setActiveOnly] = useState(false);
  const [revoking, setRevoking] = useState<KeyBranch>();
  const allowed = session.can("key.read");
  const tree = useLoad(
    (signal) => allowed ? listKeys(session.connection, { signal }).then(keyTree) : undefined,
    [],
    10_000,
  );
  const wanted = ({ id, keyId, ended, statement }: KeyBranch) =>
    !(activeOnly && ended) &&
    JSON.stringify([id, keyId, statement]).toLowerCase().includes(sought.trim().toLowerCase());
  return (
    <section class="column">
      <Heading title="Keys" about="Each key holds at most what its issuer does.">
        <label class="check">
          <input type="checkbox" checked={activeOnly} onChange={() => setActiveOnly(!activeOnly)} />
          Active only
        </label>
        <Search label="Filter keys" value={sought} onChange={setSought} />
      </Heading>
      <div class="scroller page">
        {!allowed ? <Barred needs="key.read" /> : (
          <Loading of={tree}>
            {(roots) => (
              <Paged key={sought + activeOnly} items={flatten(prune(roots, wanted))} size={100}>
                {(lines) =>
                  lines.length === 0
                    ? <Empty icon="keys" title="No match" />
                    : (
                      <ul class="card tree" aria-label="Keys">
                        {lines.map((line) => (
                          <Key key={line.branch.id} line={line} revoke={setRevoking} />
                        ))}
                      </ul>
                    )}
              </Paged>
            )}
          </Loading>
        )}
      </div>
      {revoking && (
        <Revoke
          branch={revoking}
          onClose={() => {
            setRevoking(undefined);
            tree.reload();
          }}
        />
      )}
    </section>
  );
}

function Key({ line, revoke }: { line: Line; revoke(branch: KeyBranch): void }) {
  const { branch, rails, hasBelow } = line;
  const { id, keyId, statement, stored, ended } = branch;
  const delegation = statement.kind === "delegation" ? statement : undefined;
  const leftMs = delegation && !ended && Date.parse(delegation.expires_at) - Date.now();
  return (
    <li aria-level={rails.length + 1} class={ended ? "ended" : undefined}>
      {rails.map((more, at) => <span key={at} class={more ? "rail more" : "rail"} />)}
      <span class={hasBelow ? "node parent" : "node"}>
        <span class={`avatar ${ended ? "plain" : "info"}`}>
          <Icon name={delegation ? "keys" : "shield"} />
        </span>
      </span>
      <div class="told">
        <p>
          <strong>{delegation ? id : `Root of the ${statement.trust_domain} domain`}</strong>{" "}
          <code class="muted" title={keyId}>{shortId(keyId)}</code>{" "}
          {ended && <Badge tone="bad">{ended}</Badge>}
        </p>
        {delegation && <Rights of={delegation} />}
        <p class="muted small">
          {stored} stored{leftMs ? ` · expires in ${formatDuration(leftMs)}` : ""}
        </p>
      </div>
      {delegation && !ended && (
        <button
          type="button"
          aria-label={`Revoke ${id}`}
          onClick={() => revoke(branch)}
        >
          Revoke
        </button>
      )}
    </li>
  );
}

/** A branch of the tree as it is filtered: those that are wanted, and their issuers. */
interface Kept {
  branch: KeyBranch;
  below: Kept[];
}

function prune(branches: KeyBranch[], wanted: (branch: KeyBranch) => boolean): Kept[] {
  return branches.map((branch) => ({ branch, below: prune(branch.below, wanted) }))
    .filter(({ branch, below }) => below.length > 0 || wanted(branch));
}

function flatten(level: Kept[], above?: boolean[]): Line[] {
  return level.flatMap(({ branch, below }, at) => {
    const rails = above ? [...above, at < level.length - 1] : [];
    return [{ branch, rails, hasBelow: below.length > 0 }, ...flatten(below, rails)];
  });
}
