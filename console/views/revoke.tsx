import { useEffect, useRef, useState } from "preact/hooks";
import type { KeyBranch } from "../../client/key_tree.ts";
import { revoke } from "../../client/keys.ts";
import { useConsole } from "../context.ts";
import { counted } from "../format.ts";
import { useAction } from "../hooks.ts";
import { LoadSigningKey } from "../parts/credential.tsx";
import { Failure } from "../parts/page.tsx";

/** Says what a revocation would end, and signs it if the person agrees. */
export function Revoke({ branch, onClose }: { branch: KeyBranch; onClose(): void }) {
  const { signing } = useConsole();
  const dialog = useRef<HTMLDialogElement>(null);
  const [reason, setReason] = useState("");
  useEffect(() => dialog.current!.showModal(), []);
  const { run, busy, error } = useAction(async () => {
    await revoke(signing!.connection, {
      delegationId: branch.id,
      reason: reason.trim() || undefined,
    });
    dialog.current?.close();
  });
  const below = activeBelow(branch);
  return (
    <dialog class="card" ref={dialog} onClose={onClose} aria-labelledby="revoke-title">
      <h2 id="revoke-title">Revoke {branch.id}?</h2>
      <p>
        This ends the delegation{below > 0 && ` and ${counted(below, "key")} below it`}{" "}
        at once, and cannot be undone. What was signed before still verifies.
      </p>
      <label>
        Reason, for the log
        <input value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
      </label>
      <Failure error={error} />
      <div class="answer">
        <button type="button" onClick={() => dialog.current!.close()}>Cancel</button>
        {signing
          ? (
            <button type="button" class="danger" disabled={busy} onClick={() => run()}>
              Revoke
            </button>
          )
          : <LoadSigningKey label="Load a credential to revoke" />}
      </div>
    </dialog>
  );
}

function activeBelow({ below }: KeyBranch): number {
  return below.reduce((sum, child) => sum + (child.ended ? 0 : 1 + activeBelow(child)), 0);
}
