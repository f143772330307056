import type { EnvelopeItem } from "../../client/subscriptions.ts";
import { useConsole } from "../context.ts";
import { formatNumber, shortId } from "../format.ts";
import { type Loaded, useLoad } from "../hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { Badge, Loading } from "../parts/page.tsx";
import { Rights } from "../parts/rights.tsx";
import { type Proof, prove } from "./proof.ts";

export function useProof(item: EnvelopeItem, workspace: string): Loaded<Proof> {
  const { session } = useConsole();
  const { offset, envelope } = item;
  return useLoad((signal) => prove(session, item, workspace, signal), [offset, envelope.signature]);
}

/** The verdict on an event, and the keys from its signer up to the root. */
export function Signers({ item, workspace }: { item: EnvelopeItem; workspace: string }) {
  return (
    <Loading of={useProof(item, workspace)}>
      {({ tone, title, detail, chain }) => (
        <>
          <div class={`notice ${tone}`} role="status">
            <Icon name={chain ? "verified" : "warning"} />
            <p>
              <strong>{title}</strong>
              <br />
              {detail}
            </p>
          </div>
          {chain && (
            <>
              <h3>Chain of signers</h3>
              <ol class="chain" aria-label="Chain of signers">
                {chain.delegations.map((link, at) => (
                  <li key={link.delegation_id}>
                    <Link at={at} name={link.delegation_id} keyId={link.keyId} />
                    {link.revokedAt && (
                      <Badge tone="bad">
                        revoked later, at offset {formatNumber(link.revokedAt)}
                      </Badge>
                    )}
                    <Rights of={link} />
                  </li>
                ))}
                <li>
                  <Link
                    at={chain.delegations.length}
                    name={chain.top.role}
                    keyId={chain.top.keyId}
                  />
                </li>
              </ol>
            </>
          )}
        </>
      )}
    </Loading>
  );
}

function Link({ at, name, keyId }: { at: number; name: string; keyId: string }) {
  return (
    <>
      <p class="muted small">{at === 0 ? "Signed by" : "Delegated by"}</p>
      <p>
        <strong>{name}</strong> <code class="muted" title={keyId}>{shortId(keyId)}</code>
      </p>
    </>
  );
}
