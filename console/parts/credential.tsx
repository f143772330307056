import { useRef } from "preact/hooks";
import { useConsole } from "../context.ts";
import { shortId } from "../format.ts";
import { useAction } from "../hooks.ts";
import { Session } from "../session.ts";
import { Icon } from "./icon.tsx";
import { Failure } from "./page.tsx";

interface PickerProps {
  label: string;
  /** It may throw to turn the credential down. */
  onLoad(session: Session): void;
}

export function CredentialPicker({ label, onLoad }: PickerProps) {
  const input = useRef<HTMLInputElement>(null);
  const load = useAction(async (file: File) => onLoad(await Session.fromFile(file)));
  function chosen() {
    const [file] = input.current!.files!;
    // The page keeps no hold on the file, and the same one can be chosen again.
    input.current!.value = "";
    if (file) load.run(file);
  }
  return (
    <div class="picker">
      <input ref={input} type="file" hidden onChange={chosen} />
      <button type="button" onClick={() => input.current!.click()}>
        <Icon name="keys" />
        <span>{label}</span>
      </button>
      <Failure error={load.error} />
    </div>
  );
}

/** Loads the credential that answers and revokes. */
export function LoadSigningKey({ label }: { label: string }) {
  const { session, setSigning } = useConsole();
  function onLoad(loaded: Session) {
    if (loaded.tenant !== session.tenant) {
      throw new Error(`This credential is for the tenant ${loaded.tenant}, not ${session.tenant}.`);
    }
    setSigning(loaded);
  }
  return <CredentialPicker label={label} onLoad={onLoad} />;
}

/** Says which key would sign, and lets go of it. */
export function SigningKey() {
  const { session, signing, setSigning } = useConsole();
  if (!signing) return <LoadSigningKey label="Load credential" />;
  return (
    <p class="signing">
      <Icon name="keys" />
      <span>
        Signing as <code title={signing.caller.key_id}>{shortId(signing.caller.key_id)}</code>
      </span>
      {signing !== session && (
        <button
          type="button"
          class="quiet"
          aria-label="Forget the credential"
          onClick={() => setSigning(undefined)}
        >
          <Icon name="close" />
        </button>
      )}
    </p>
  );
}
